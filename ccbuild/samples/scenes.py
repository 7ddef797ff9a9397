"""Render a sample scene, with everything that is true of it."""

from dataclasses import dataclass

import numpy as np

from ccbuild.images.pixels import Size
from ccbuild.lights.spectral import Capture, draw_capture
from ccbuild.samples.layout import ChartPlace, View, arrange
from ccbuild.samples.shading import Beam, Stage, cast_shadows, dot, irradiance, photograph, shade, trace
from ccbuild.samples.solids import Solid
from ccbuild.samples.textures import BOARD

SIZE = (640, 480)
LAYOUT, LIGHT, NOISE = range(3)  # separate random streams, so that changing one leaves the others


@dataclass(frozen=True, eq=False)
class RenderedChart:
    centres: np.ndarray  # (24, 2) pixels as (x, y), in reading order
    colours: np.ndarray  # (24, 3) sRGB 0-1, as they appear in the photo before noise
    outline: np.ndarray  # (4, 2) the frame's corners, clockwise from the one by dark skin


@dataclass(frozen=True, eq=False)
class RenderedScene:
    photo: np.ndarray  # (height, width, 3) uint8 sRGB
    masks: tuple[np.ndarray, ...]  # one or two, uint8 0 and 255, clear of the chart
    chart: RenderedChart | None
    shadow: np.ndarray  # (height, width) float32: the share of the lamp hidden from surfaces that face it
    mask_shadows: tuple[np.ndarray, ...]  # the same, for each masked object's own cast shadow
    capture: Capture
    beam: Beam


def render_scene(
    seed: int,
    size: Size = SIZE,
    *,
    chart: ChartPlace = "corner",
    lamp: str | float | Capture | None = None,
    beam: Beam | None = None,
) -> RenderedScene:
    """Return objects on a floor before a wall. The same seed gives the same scene at any size of one shape.

    `chart` is "corner", "central" or None. `lamp` is a name, kelvins, or a whole Capture; `beam` gives the
    light's direction and how soft its shadows are. Either is drawn from the seed when it is left out.
    """
    rng = _stream(seed, LIGHT)
    drawn = Beam(rng.choice([-1, 1]) * rng.uniform(25, 55), rng.uniform(32, 50), rng.uniform(0.05, 0.3))
    capture = lamp if isinstance(lamp, Capture) else draw_capture(rng, lamp)
    return shoot(build_stage(seed, size, chart), capture, beam or drawn, _stream(seed, NOISE))


def build_stage(seed: int, size: Size = SIZE, chart: ChartPlace = None) -> Stage:
    """Return the unlit scene, to `shoot` under any number of lights."""
    return trace(arrange(_stream(seed, LAYOUT), size, chart))


def shoot(stage: Stage, capture: Capture, beam: Beam, noise: np.random.Generator) -> RenderedScene:
    layout = stage.layout
    shadows = cast_shadows(stage, beam)
    shadows *= dot(beam.frame()[2], stage.normals) > 0
    shadow = shadows.max(axis=0)
    masked = range(len(layout.foregrounds))
    return RenderedScene(
        photo=photograph(shade(stage, beam, capture, shadow), capture, noise),
        masks=tuple((stage.owners == number) * np.uint8(255) for number in masked),
        chart=_true_chart(layout.chart.solids[0], layout.view, capture, beam) if layout.chart else None,
        shadow=shadow,
        mask_shadows=tuple(shadows[number].copy() for number in masked),
        capture=capture,
        beam=beam,
    )


def _true_chart(board: Solid, view: View, capture: Capture, beam: Beam) -> RenderedChart:
    rows, columns = np.divmod(np.arange(24), 6)
    centres = np.array([(columns - 2.5) * 2 / BOARD[0], (1.5 - rows) * 2 / BOARD[1], np.full(24, -1)])
    corners = np.array([[-1, 1, 1, -1], [1, 1, -1, -1], [-1, -1, -1, -1]])
    light = irradiance(-board.axes[:, 2] / np.linalg.norm(board.axes[:, 2]), beam)
    return RenderedChart(
        centres=view.project(board.place(centres)),
        colours=capture.develop(capture.expose(board.texture.paints[:24]) * light),
        outline=view.project(board.place(corners)),
    )


def _stream(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, purpose])
