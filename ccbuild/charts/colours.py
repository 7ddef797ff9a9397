"""How far 24 colours look like the chart's, whatever the light, the camera and the encoding."""

from dataclasses import dataclass

import numpy as np

from ccbuild.charts.chart import GRID, PATCHES
from ccbuild.images.pixels import linear_to_srgb, srgb_to_linear
from ccbuild.lights.light import STANDARD_PATCHES

# Misfits are shares of the chart's contrast.
CLOSE = 0.15  # all but a few healthy patches of real cameras lie this close to the fit
OUT_OF_LINE = 0.2  # and hardly any this far
GLARE = 0.14  # mean excess over the fit, where all three channels exceed it
USUAL_MISFIT = 0.05  # where a harsh tone curve makes the median larger, the last two limits grow with it
CLIPPED_ABOVE = 253 / 255  # JPEG leaves clipped areas a level or two short
ROBUST_ROUNDS = 4
GLARE_SUSPICION = 1.5  # glare only ever adds light, so a patch that is too bright loses weight sooner
BLACK = 0.2  # the black patch's own level, which stretching takes away
MIN_SUREST = 10  # patches: nearly twice the terms of the fit
_RIDGE = 1e-3  # keeps the fit defined when few patches, or none of a channel, can be used

# Rows: brightness, red against green, blue against yellow.
_OPPONENTS = np.array([[1, 1, 1], [1, -1, 0], [-0.5, -0.5, 1]])


def _stretch(colours: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Return (N, 3) colours without their black level and cast: those `among` span about 0-1."""
    low, span = colours[among].min(axis=0), np.ptp(colours[among], axis=0)
    # A channel that the light hardly reaches is mostly noise, so it is not stretched all the way.
    return (colours - low) / np.maximum(span, max(span.max() / 2, 1e-9))


def _opponents(colours: np.ndarray) -> np.ndarray:
    """Return (N, 3) brightness and two hue axes, on a log scale so that shade moves brightness alone."""
    logs = np.log(_stretch(colours) + BLACK)
    return (logs / (logs.std(axis=0) + 1e-6)) @ _OPPONENTS.T


_STANDARD_OPPONENTS = _opponents(STANDARD_PATCHES)


def colour_correlation(colours: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """Return how (N, 3) colours correlate with the standard ones under each of P labellings.

    `patches` is (P, N): the patch that each colour is taken for, or -1. The result is (P,), the mean
    correlation on three opponent axes. Nothing is fitted, so chance scores little.
    """
    counted = (patches >= 0)[..., None]
    count = np.maximum(counted.sum(axis=1, keepdims=True), 1)
    seen, expected = _opponents(colours) * counted, _STANDARD_OPPONENTS[patches] * counted
    seen, expected = ((v - v.sum(axis=1, keepdims=True) / count) * counted for v in (seen, expected))
    spread = np.sqrt((seen**2).sum(axis=1) * (expected**2).sum(axis=1))
    return ((seen * expected).sum(axis=1) / (spread + 1e-9)).mean(axis=1)


def correlation_despite_shade(
    colours: np.ndarray, counted: np.ndarray, order: np.ndarray | None = None
) -> float:
    """Return the correlation of the `counted` of (24, 3) colours, less any even fade across the board.

    `order` compares them with another arrangement of the standard colours.
    """
    both = np.hstack(
        [_opponents(colours[counted]), _STANDARD_OPPONENTS[slice(None) if order is None else order][counted]]
    )
    plane = np.column_stack([GRID[counted], np.ones(len(both))])
    both -= plane @ np.linalg.solve(plane.T @ plane + _RIDGE * np.eye(3), plane.T @ both)
    both /= np.linalg.norm(both, axis=0) + 1e-9
    return float((both[:, :3] * both[:, 3:]).sum() / 3)


@dataclass(frozen=True, eq=False)
class ColourFit:
    """What one light leaves unexplained, as shares of the chart's contrast."""

    residuals: np.ndarray  # (24, 3) seen minus predicted
    error: float  # RMS over the patches that were offered to the fit
    typical: float  # their median

    @property
    def misfits(self) -> np.ndarray:
        """(24,) RMS over the channels."""
        return np.sqrt((self.residuals**2).mean(axis=1))

    @property
    def glaring(self) -> np.ndarray:
        """(24,) bool: the patches that are too bright in every channel."""
        return (self.residuals.min(axis=1) >= 0) & (self.residuals.mean(axis=1) > GLARE * self._leniency)

    @property
    def out_of_line(self) -> np.ndarray:
        """(24,) bool: the patches that the light does not explain."""
        return self.glaring | (self.misfits > OUT_OF_LINE * self._leniency)

    @property
    def _leniency(self) -> float:
        return max(self.typical / USUAL_MISFIT, 1)


def _terms(srgb: np.ndarray) -> np.ndarray:
    """Return the (72, 15) design of a colour matrix, an offset and a bend in the tone curve."""
    return np.kron(np.column_stack([srgb, np.ones(PATCHES), srgb.mean(axis=1) ** 2]), np.eye(3))


_LINEAR = srgb_to_linear(STANDARD_PATCHES)
# A camera's own RGB is less saturated than sRGB. The second design stands for it.
_DESIGNS = np.stack(
    [_terms(STANDARD_PATCHES), _terms(linear_to_srgb(0.6 * _LINEAR + 0.4 * _LINEAR.mean(axis=1)[:, None]))]
)
_ACROSS = np.repeat((GRID - GRID.mean(axis=0)) / GRID.std(axis=0), 3, axis=0)


def fit_colours(
    colours: np.ndarray, offered: np.ndarray, clipped: np.ndarray, surest: np.ndarray | None = None
) -> ColourFit:
    """Fit one light, which may fade across the board, to the `offered` (24,) of (24, 3) colours.

    A few wrong patches do not steer the fit. Channels marked in `clipped` (24, 3) count for nothing.
    The fit starts from the `surest` (24,) patches, if they are enough.
    """
    if not offered.any():
        return ColourFit(np.zeros((PATCHES, 3)), 1.0, 1.0)
    first = offered & surest if surest is not None and (offered & surest).sum() >= MIN_SUREST else offered
    seen = _stretch(colours, first).ravel()
    trusted = offered[:, None] & ~clipped
    weights = np.stack([(trusted & first[:, None]).ravel()] * len(_DESIGNS)).astype(np.float64)
    predicted = _predict(_DESIGNS, seen, weights)
    designs = np.concatenate([_DESIGNS, (predicted[..., None] + BLACK) * _ACROSS], axis=2)
    for _ in range(ROBUST_ROUNDS):
        residuals = (seen - _predict(designs, seen, weights)).reshape(-1, PATCHES, 3) * ~clipped
        misfits = np.sqrt((residuals**2).mean(axis=2))
        typical = np.sort(misfits[:, first])[:, first.sum() // 2]
        scale = np.maximum(2 * typical, CLOSE / 2)[:, None]
        suspicion = misfits * np.where(residuals.sum(axis=2) > 0, GLARE_SUSPICION, 1)
        weights = (trusted / (1 + (suspicion / scale) ** 2)[..., None] ** 2).reshape(len(designs), -1)
    best = np.minimum(misfits[:, offered], CLOSE).mean(axis=1).argmin()
    error = np.sqrt((misfits[best, offered] ** 2).mean())
    return ColourFit(residuals[best], float(error), float(typical[best]))


def _predict(designs: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each design's weighted least-squares prediction of `seen`."""
    weighted = designs.transpose(0, 2, 1) * weights[:, None]
    normal = weighted @ designs + _RIDGE * np.eye(designs.shape[2])
    return (designs @ np.linalg.solve(normal, weighted @ seen[:, None]))[..., 0]
