"""A harmonizer of your own needs only `forward(composite, mask)`.

    ccbuild validate DATASET -o run --model examples/own_model.py:Gains --minutes 1
    ccbuild harmonize run composite.jpg mask.png -o result.png --model examples/own_model.py:Gains

`python examples/own_model.py FOLDER` does the same from Python, on scenes that ccbuild renders itself.
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

import ccbuild
from ccbuild.samples.folders import write_sample_photos


class Gains(nn.Module):
    """Multiplies each channel by a gain that it predicts from the mean colours of the two regions."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Linear(6, width), nn.ReLU(), nn.Linear(width, 3))

    def forward(self, composite: Tensor, mask: Tensor) -> Tensor:
        """Take (B, 3, H, W) and (B, 1, H, W) on 0-1. Only the result's foreground is used."""
        means = [(composite * part).sum((2, 3)) / (part.sum((2, 3)) + 1e-6) for part in (mask, 1 - mask)]
        return composite * self.head(torch.cat(means, 1) - 0.5).exp()[..., None, None]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    photos, masks = write_sample_photos(folder / "samples", 8)
    ccbuild.extract_checkers(photos, folder / "work")
    ccbuild.make_composites(folder / "work", folder / "dataset", masks=masks, references=4, max_size=128)

    validation = ccbuild.validate(folder / "dataset", folder / "run", Gains, steps=100, size=32)
    print(*validation.scores["verdict"], sep="\n")
    print(ccbuild.load_model(folder / "run", model=Gains))
