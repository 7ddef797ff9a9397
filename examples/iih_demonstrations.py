"""The IIH paper's demonstrations, on scenes that ccbuild renders itself.

    python examples/iih_demonstrations.py FOLDER [--steps N | --run RUN]

It trains a very small IIH for a few seconds, which shows the calls and gives blurry pictures. For better
ones, raise --steps or pass a run of `ccbuild validate --model iih`.
"""

import argparse
from pathlib import Path

import numpy as np

import ccbuild
from ccbuild.images.pixels import resize, to_uint8
from ccbuild.images.png import encode_png
from ccbuild.models.iih import demonstrations as iih
from ccbuild.samples.folders import write_sample_photos
from ccbuild.samples.scenes import render_scene

TILE = (256, 192)


def train_small_iih(folder: Path, steps: int) -> Path:
    photos, masks = write_sample_photos(folder / "samples", 12)
    ccbuild.extract_checkers(photos, output=folder / "work")
    ccbuild.make_composites(
        folder / "work", masks=masks, output=folder / "dataset", references=4, max_size=128
    )
    ccbuild.validate(folder / "dataset", folder / "run", "iih", steps=steps, width=8, size=32, hold_out=0)
    return folder / "run"


def main(folder: Path, steps: int, run: Path | None) -> None:
    model = ccbuild.load_model(run or train_small_iih(folder, steps))

    daylit, warm = (render_scene(100, TILE, chart=None, lamp=kelvins) for kelvins in (6500, 2800))
    mask = daylit.masks[0]
    composite = np.where(mask[..., None] > 0, warm.photo, daylit.photo)
    other = render_scene(101, TILE, chart=None, lamp=6500).photo
    warmth = iih.light_code(model, warm.photo) - iih.light_code(model, daylit.photo)

    figures = {
        "intrinsics": [composite, *iih.decompose(model, composite, mask)],
        "inverted-mask": [
            composite,
            model.harmonize(composite, mask),
            iih.harmonize_background(model, composite, mask),
        ],
        "light-walk": [other, *iih.walk_light(model, other, warmth, distances=(-2, -1, 0, 1, 2))],
        "light-transfer": [warm.photo, other, iih.carry_light(model, source=warm.photo, target=other)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, pictures in figures.items():
        path = folder / f"{name}.png"
        path.write_bytes(encode_png(np.hstack([resize(to_uint8(picture), TILE) for picture in pictures])))
        print(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw the IIH paper's demonstrations into FOLDER.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--run", type=Path, help="a trained IIH to use")
    main(**vars(parser.parse_args()))
