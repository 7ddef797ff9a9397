"""Simple made-up cameras, whose true pictures are known, and plain float64 formulas to compare with."""

import numpy as np

from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear
from ccbuild.lights.camera import fit_camera
from ccbuild.lights.light import STANDARD_PATCHES, Light, swap_row_order

CHART = srgb_to_linear(STANDARD_PATCHES)
CHART[17, 0] = -0.0375  # cyan's true red, which sRGB cannot show


def shoot(linear, gains, contrast=0.0, crosstalk=0.0):
    """Return the sRGB of linear colours under a light of these gains."""
    mixed = (1 - crosstalk) * linear + crosstalk * linear.mean(axis=-1, keepdims=True)
    srgb = linear_to_srgb((mixed * gains).clip(0, 1))
    return srgb + contrast * (0.5 - 0.5 * np.cos(np.pi * srgb) - srgb)


def warm_camera(linear):
    return shoot(linear, (0.9, 0.6, 0.3), contrast=0.4, crosstalk=0.1)


def cool_camera(linear):
    return shoot(linear, (0.3, 0.4, 0.55), contrast=0.1)


WARM, COOL = Light.from_patches(warm_camera(CHART)), Light.from_patches(cool_camera(CHART))


def random_light(seed):
    """Return a light of any exposure and cast, read with noise. Some of its patches may clip."""
    rng = np.random.default_rng(seed)
    gains = 2 ** (rng.uniform(-3, 0.5) + rng.normal(0, 0.4, 3))
    patches = shoot(CHART, gains, rng.uniform(0, 0.7), rng.uniform(-0.1, 0.3))
    return Light.from_patches((patches + rng.normal(0, 0.005, (24, 3))).clip(0, 1))


def random_picture(shape, dtype=np.uint8, seed=0):
    values = np.random.default_rng(seed).uniform(-0.05, 1.05, (*shape, 3)).clip(0, 1)
    return (
        values.astype(dtype)
        if np.dtype(dtype).kind == "f"
        else np.rint(values * np.iinfo(dtype).max).astype(dtype)
    )


def published_charts(shared):
    paths = sorted((shared / "ccharmony/patch_colors").glob("*.csv"))
    return {path.stem: swap_row_order(np.loadtxt(path, delimiter=",")) / 255 for path in paths}


def paper_terms(levels):
    r, g, b = np.moveaxis(levels, -1, 0)
    return np.stack([r, g, b, r * g, r * b, g * b, r**2, g**2, b**2, r * g * b, np.ones_like(r)], axis=-1)


def plain_paper(srgb, source, target):
    """The paper's method, on its own scale of 0-255."""

    def match(levels, seen, wanted):
        matrix = np.linalg.lstsq(paper_terms(255 * seen), 255 * wanted, rcond=1e-15)[0]
        return (paper_terms(levels) @ matrix).clip(0, 255)

    standard = match(255 * srgb, source.patches, STANDARD_PATCHES)
    return match(standard, STANDARD_PATCHES, target.patches) / 255


def plain_default(srgb, source, target):
    """The default method's fitted cameras, applied with tables for the tone curves."""
    there, back = fit_camera(source.patches), fit_camera(target.patches)
    encoded = (srgb + _overflow(srgb, there.highlights.unfolding)) @ np.linalg.inv(there.look).T
    linear, levels = _tone_table(*there.curve)
    standard = np.interp(encoded, levels, linear) @ np.linalg.inv(there.lighting).T
    encoded = np.interp(standard @ back.lighting.T, *_tone_table(*back.curve)) @ back.look.T
    return (encoded - _overflow(encoded, back.highlights.folding)).clip(0, 1)


def _tone_table(toe, low, high):
    x = np.geomspace(1e-7, 300, 40_000)
    inside = x.clip(max=1)
    curved = (inside**2 + low * inside * (1 - inside)) / (1 + (low + high - 2) * inside * (1 - inside))
    halves = (x + toe) ** 2 - toe**2, np.where(x < 1, curved, 1 + high * (x - 1))
    return [np.concatenate([-half[::-1], half]) for half in halves]


def _overflow(encoded, coefficients):
    weakest = encoded[..., [coefficients[:3].argmax()]]
    slope, offset, rise, start = coefficients[3:].reshape(3, 4).T
    return np.minimum(slope * encoded + offset, rise * weakest + start).clip(min=0)


PLAIN = {"default": plain_default, "paper": plain_paper}
