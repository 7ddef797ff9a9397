"""The three commands as three calls: photos and masks in, a dataset and its scores out.

python examples/build_and_validate.py FOLDER
"""

import sys
from pathlib import Path

import ccbuild
from ccbuild.samples.folders import write_sample_photos

folder = Path(sys.argv[1])
photos, masks = write_sample_photos(folder, 16)  # or your own two folders

ccbuild.extract_checkers(photos, folder / "work")
summary = ccbuild.make_composites(folder / "work", folder / "dataset", masks=masks, references=4)
print(summary.written)
print({str(reason): count for reason, count in summary.inputs["references"].reasons.items()})

scores = ccbuild.validate(folder / "dataset", folder / "run", steps=50).scores
print(f"fMSE {scores['composite']['fmse']:.0f} before, {scores['model']['fmse']:.0f} after")
