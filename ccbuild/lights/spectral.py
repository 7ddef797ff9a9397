"""A small camera that renders charts from measured lamps, sensors and reflectances."""

import json
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.pixels import LUMINANCE, linear_to_srgb
from ccbuild.jobs.files import checksum, write_atomically
from ccbuild.lights.light import Light

WAVELENGTHS = np.arange(400, 701, 10)  # nanometres
STANDARD_LAMP = "D65"
WARM_LAMPS = ("A", "D50", "D55", "FL2", "FL4", "FL8", "FL11", "LED-B1", "LED-B3", "LED-B4", "LED-V1")
COOL_LAMPS = ("D85", "D93", "D120", "D150", "D250")  # overcast sky to blue shade, in hundreds of kelvins
CAMERAS = {"Nikon": "Nikon 5100 (NPL)", "Sigma": "Sigma SDMerill (NPL)"}

MAX_STOPS = 0.9  # either side of the standard exposure
MAX_CAST = 0.9  # log of linear red over blue that white balance may leave: 2700 K light, half corrected
CONTRASTS = (0.95, 1.15)
MID_GREY = 0.18
SHOULDER = 0.7  # linear level above which highlights roll off instead of clipping


@dataclass(frozen=True, eq=False)
class Spectra:
    """Every array runs over WAVELENGTHS along its first axis, or its last where it holds many samples."""

    lamps: dict[str, np.ndarray]  # relative power
    cameras: dict[str, np.ndarray]  # (wavelengths, 3) sensitivities
    observer: np.ndarray  # (wavelengths, 3) the eye's response, as linear sRGB
    chart: np.ndarray  # (24, wavelengths) ColorChecker reflectances in reading order
    paints: dict[str, np.ndarray]  # reflectances of familiar things, such as "Carrot" and "Gray-50"
    surfaces: np.ndarray  # (190, wavelengths) reflectances for calibrating a camera


@cache
def load_spectra() -> Spectra:
    """colour-science takes over a second to import, so its tables are kept in the user's cache folder."""
    path = user_cache_path("ccbuild") / f"spectra-{version('colour-science')}-{checksum(Path(__file__))}.json"
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError):
        stored = _measured()
        with suppress(CcbuildError):  # a cache that cannot be written costs only time
            write_atomically(path, json.dumps(stored, default=np.ndarray.tolist))
    return Spectra(**{name: _as_arrays(values) for name, values in stored.items()})


def _as_arrays(values: Any) -> Any:
    return (
        {name: np.array(each) for name, each in values.items()}
        if isinstance(values, dict)
        else np.array(values)
    )


def _measured() -> dict[str, Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns on import of optional packages that we do not use
        import colour

        to_srgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
        return {
            "lamps": {name: _sampled(colour.SDS_ILLUMINANTS[name]) for name in (STANDARD_LAMP, *WARM_LAMPS)}
            | {name: _sampled(_daylight(colour, 100 * int(name[1:]))) for name in COOL_LAMPS},
            "cameras": {
                name: _sampled(colour.MSDS_CAMERA_SENSITIVITIES[key]) for name, key in CAMERAS.items()
            },
            "observer": _sampled(colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]) @ to_srgb.T,
            "chart": [_sampled(sd) for sd in colour.SDS_COLOURCHECKERS["BabelColor Average"].values()],
            "paints": {name: _sampled(sd) for name, sd in colour.SDS_COLOURCHECKERS["PMC"].items()},
            "surfaces": _sampled(colour.characterisation.read_training_data_rawtoaces_v1()).T,
        }


def black_body(kelvins: float) -> np.ndarray:
    """Return the relative power of a glowing lamp, by Planck's law."""
    second_radiation_constant = 1.4388e7  # nanometre kelvins
    power = WAVELENGTHS**-5.0 / np.expm1(second_radiation_constant / (WAVELENGTHS * kelvins))
    return power / power.max()


def _daylight(colour: Any, kelvins: int) -> Any:
    return colour.sd_CIE_illuminant_D_series(colour.temperature.CCT_to_xy_CIE_D(kelvins))


def _sampled(spectrum: Any) -> np.ndarray:
    """Average over each band rather than sample it, which would miss a fluorescent lamp's narrow lines."""
    nanometres = WAVELENGTHS[:, None] + np.arange(-4.5, 5)
    return np.apply_along_axis(
        lambda values: np.interp(nanometres, spectrum.wavelengths, values).mean(axis=1), 0, spectrum.values
    )


@dataclass(frozen=True)
class Capture:
    """A lamp, and the camera that takes a picture under it."""

    lamp: str | float = STANDARD_LAMP  # a name, or a black body's temperature in kelvins
    camera: str = "Nikon"
    stops: float = 0.0  # exposure; at 0 a chart is as bright as the standard one
    balance: float = 1.0  # 1 takes the lamp's colour out of the greys, 0 leaves all of it in
    contrast: float = 1.0  # exponent of the tone curve, about mid grey

    def expose(self, reflectances: np.ndarray) -> np.ndarray:
        """Return (..., 3) linear sRGB for (..., wavelengths) reflectances in full light. Not clipped."""
        response = _response(self.lamp, self.camera)
        white = response.sum(axis=0)
        balanced = response / white * (white / white[1]) ** (1 - self.balance)
        to_srgb = balanced @ _colour_matrix(self.camera)
        luminance = to_srgb.sum(axis=0) @ LUMINANCE
        return reflectances @ to_srgb * (2**self.stops / luminance)

    def develop(self, linear: np.ndarray) -> np.ndarray:
        """Return sRGB on 0-1 for linear values of any shape, through the tone curve."""
        toned = MID_GREY * (np.maximum(linear, 0) / MID_GREY) ** self.contrast
        excess = np.maximum(toned - SHOULDER, 0)
        return linear_to_srgb(toned - excess + excess / (1 + excess / (1 - SHOULDER)))

    def chart(self) -> np.ndarray:
        """Return the (24, 3) sRGB colours, 0-1, of a chart in full light."""
        return self.develop(self.expose(load_spectra().chart))


def draw_capture(rng: np.random.Generator, lamp: str | float | None = None) -> Capture:
    """Return plausible camera settings under `lamp`, or under one that is warm or cool with equal chance."""
    family = (WARM_LAMPS, COOL_LAMPS)[rng.integers(2)]
    drawn = family[rng.integers(len(family))]
    lamp = drawn if lamp is None else lamp
    camera = list(CAMERAS)[rng.integers(len(CAMERAS))]
    return Capture(
        lamp=lamp,
        camera=camera,
        stops=rng.uniform(-MAX_STOPS, MAX_STOPS),
        balance=1 - rng.uniform(0.2, 1) * MAX_CAST / max(abs(_cast(lamp, camera)), MAX_CAST),
        contrast=rng.uniform(*CONTRASTS),
    )


def spectral_lights(count: int, seed: int) -> dict[str, Light]:
    """Return the lights of `count` rendered charts, by names such as "FL2-07": the lamp and a number.

    A larger count adds lights and changes none of the earlier ones.
    """
    captures = (draw_capture(np.random.default_rng([seed % 2**64, number])) for number in range(count))
    return {
        f"{capture.lamp}-{number:02}": Light.from_patches(capture.chart())
        for number, capture in enumerate(captures)
    }


def _response(lamp: str | float, camera: str) -> np.ndarray:
    """Return the (wavelengths, 3) raw response, scaled so that white in standard light sums to 1."""
    spectra = load_spectra()
    if isinstance(lamp, str) and lamp not in spectra.lamps:
        raise InputError(f"There is no lamp {lamp!r}. Give kelvins or one of {', '.join(spectra.lamps)}.")
    power = spectra.lamps[lamp] if isinstance(lamp, str) else black_body(lamp)
    sensitivities = spectra.cameras[camera]
    return power[:, None] * sensitivities / (spectra.lamps[STANDARD_LAMP] @ sensitivities)


@cache
def _colour_matrix(camera: str) -> np.ndarray:
    """Return the 3 x 3 matrix from balanced raw values to linear sRGB. It keeps grey grey."""
    spectra = load_spectra()
    seen = spectra.lamps[STANDARD_LAMP][:, None] * spectra.observer
    raw = spectra.surfaces @ _response(STANDARD_LAMP, camera)
    matrix = np.linalg.lstsq(raw, spectra.surfaces @ seen, rcond=None)[0]
    return matrix / matrix.sum(axis=0)


def _cast(lamp: str | float, camera: str) -> float:
    """Return the log of red over blue of a white surface, to first order, with no white balance."""
    red, _, blue = np.log(_response(lamp, camera).sum(axis=0)) @ _colour_matrix(camera)
    return float(red - blue)
