"""Fill the report templates. In HTML every value is escaped; in Markdown, pass it through `text`."""

import base64
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from ccbuild import __version__
from ccbuild.images.jpeg import encode_jpeg

PREVIEW_QUALITY = 85


def render(template: str, **values: Any) -> str:
    return "".join(render_in_pieces(template, **values))


def render_in_pieces(template: str, **values: Any) -> Iterator[str]:
    return _environment().get_template(template).generate(version=__version__, **values)


def inline_picture(rgb: np.ndarray) -> str:
    """Return a picture as a data URL, for an `img` element's `src`."""
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(rgb, PREVIEW_QUALITY)).decode()}"


def _markdown_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#~$])", r"\\\1", " ".join(str(value).split()))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ccbuild.reports"),
        autoescape=select_autoescape(["html", "svg"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = _markdown_text
    return environment
