"""Measured lamps, cameras and reflectances from colour-science, on one grid of wavelengths.

colour-science takes over a second to import, so it is loaded once on a machine, and the result cached.
"""

import json
import warnings
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ccbuild.jobs.cache import cached
from ccbuild.jobs.files import checksum

WAVELENGTHS = np.arange(400, 701, 10)  # nanometres
STANDARD_LAMP = "D65"
WARM_LAMPS = ("A", "D50", "D55", "FL2", "FL4", "FL8", "FL11", "LED-B1", "LED-B3", "LED-B4", "LED-V1")
COOL_LAMPS = ("D85", "D93", "D120", "D150", "D250")  # overcast sky to blue shade, in hundreds of kelvins
CAMERAS = {"Nikon": "Nikon 5100 (NPL)", "Sigma": "Sigma SDMerill (NPL)"}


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
    key = version("colour-science"), checksum(Path(__file__))
    stored = json.loads(
        cached("spectra", key, lambda: json.dumps(_measured(), default=np.ndarray.tolist).encode())
    )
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
