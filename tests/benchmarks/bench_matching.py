"""How often a photo's edges tell a mask's right reading from a wrong one, on real masks."""

from collections import Counter
from pathlib import Path

import numpy as np

from ccbuild.masks.edges import MIN_FIT, clear_winner, edge_fit
from ccbuild.masks.pictures import read_mask

OBJECTS = Path(__file__).resolve().parents[3] / "shared/data/objects"
RIVALS = ("upside down", "another photo's mask", "moved by 4% of the width")


def main():
    if not OBJECTS.is_dir():
        print("Skipped: needs the real photos in ../shared/data.")
        return
    outcomes, alone, earlier = {rival: Counter() for rival in RIVALS}, Counter(), None
    for number, photo in enumerate(sorted((OBJECTS / "photos").iterdir())):
        masks = [read_mask(path) for path in sorted((OBJECTS / "masks").glob(f"{photo.stem}_*"))]
        for mask in masks if number % 5 else []:  # the limits were chosen on every fifth photo
            readings = mask, mask[::-1, ::-1].copy(), earlier, np.roll(mask, mask.shape[1] // 25, axis=1)
            own, *others = (edge_fit(reading, photo) for reading in readings)
            alone.update(masks=1, own=own >= MIN_FIT, foreign=others[1] >= MIN_FIT)
            for rival, fit in zip(RIVALS, others, strict=True):
                outcomes[rival][clear_winner([own, fit])] += 1
        earlier = masks[0] if masks else earlier
    for rival, counts in outcomes.items():
        print(f"Against {rival}: {counts[0]} right, {counts[None]} skipped, {counts[1]} wrong")
    print("Alone, of {masks} masks, {own} pass on their own photo and {foreign} on another".format(**alone))


if __name__ == "__main__":
    main()
