"""Build a dataset from scenes shot under several lights, and see which swaps were kept and why.

Usage: python examples/multi_light_dataset.py FOLDER
"""

import json
import sys
from pathlib import Path

import ccbuild
from ccbuild.samples.folders import write_sample_scenes

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder = Path(sys.argv[1])

# Stand-ins for VIDIT: each scene under three colour temperatures from two directions.
scenes, masks = write_sample_scenes(folder, count=5, size=(480, 360))
summary = ccbuild.make_hvidit(scenes, folder / "dataset", masks=masks, pairs_per_mask=4)

print("Some of the pairs:")
for line in (folder / "dataset/HVIDIT/pairs.jsonl").read_text().splitlines()[:4]:
    pair = json.loads(line)
    real, pasted = pair["photo_light"]["name"], pair["reference_light"]["name"]
    print(f"  {pair['composite']}: an object under {pasted} in a scene under {real}")

print("Some of the swaps that were dropped:")
for drop in summary.inputs["swaps"].dropped[:2]:
    print(f"  {drop.name}: {drop.reason}. {drop.detail}")

print(f"Written: {summary.written}\nReport: {summary.report}")
