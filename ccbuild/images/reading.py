"""Read a photo as it is displayed: upright, RGB, in sRGB."""

import io
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from ccbuild.errors import CcbuildError, UnreadableError, import_extra
from ccbuild.images.colour_tags import stated_profile
from ccbuild.images.developing import FULL, QUANTILES, Development, choose_stops, develop, meter_stride
from ccbuild.images.folders import HEIC_SUFFIXES, is_raw
from ccbuild.images.jpeg import MAX_JPEG_SIDE
from ccbuild.images.memory import is_out_of_memory
from ccbuild.images.pixels import Size, size_of
from ccbuild.images.profiles import to_srgb

MAX_PIXELS = 160_000_000
NO_PERMISSION = "There is no permission to read it."
DEEP_COLOUR = ((16, 16, 16), (16, 16, 16, 16))  # bits for each sample
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
MAX_PAGES = 16  # of a TIFF, in which its picture is looked for
FLOAT_HEADROOM = 1.25  # resampling overshoots white
# libjpeg's other warnings are about odd headers and padding, which many cameras write.
JPEG_DAMAGE = ("premature end", "bad huffman", "bad arithmetic", "instead of rst")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS decides
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # its warnings name no file


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an UnreadableError; each has exception types of its own."""
    try:
        if not path.is_file() or path.stat().st_size == 0:
            raise UnreadableError(path, _why_no_content(path))
        yield
    except (CcbuildError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except UnidentifiedImageError as error:
        raise UnreadableError(path, "The file is damaged, or is not an 8 or 16-bit picture.") from error
    except PermissionError as error:
        raise UnreadableError(path, NO_PERMISSION) from error
    except Exception as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        cause = " ".join(str(error).split())
        raise UnreadableError(path, f"The file is truncated or damaged ({cause}).") from error


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Read a picture's header. Its content, not its name, tells the format."""
    with blaming(path), path.open("rb") as file:
        is_heic = path.suffix.lower() in HEIC_SUFFIXES or _is_heic(file.read(64))
    if is_heic:
        import_extra("pillow_heif", "heic", "Reading HEIC").register_heif_opener()
    with blaming(path), Image.open(path) as picture:
        if picture.format == "TIFF":
            _seek_main_page(path, picture)
        if picture.width * picture.height > MAX_PIXELS:
            raise _too_large(path)
        if max(picture.size) > MAX_JPEG_SIDE:
            raise UnreadableError(path, f"The picture has a side of over {MAX_JPEG_SIDE} pixels. Reduce it.")
        yield picture


def _is_heic(head: bytes) -> bool:
    return head[4:8] == b"ftyp" and head[8:12] in HEIC_BRANDS and b"avif" not in head


def _seek_main_page(path: Path, picture: Image.Image) -> None:
    """Scanners and cameras may put a thumbnail first."""
    areas = [page.width * page.height for page in islice(ImageSequence.Iterator(picture), MAX_PAGES)]
    picture.seek(areas.index(max(areas)))
    if _tiff_tag(picture, ExifTags.Base.NewSubfileType) == 1 and _tiff_tag(picture, ExifTags.Base.SubIFDs):
        raise UnreadableError(path, "Only its thumbnail can be read. Save it as a plain TIFF.")


def upright_size(picture: Image.Image) -> Size:
    # Pillow reports a TIFF's size with the turn already applied.
    turned = orientation_of(picture) >= 5 and picture.format != "TIFF"
    return (picture.height, picture.width) if turned else picture.size


def upright_samples(path: Path, picture: Image.Image, at_least: int | None = None) -> np.ndarray:
    """Return (height, width, channels) uint8 or uint16, turned as EXIF says.

    The channels are grey, grey and alpha, RGB, RGBA or CMYK; a palette is looked up. A JPEG may come
    reduced by a power of two, down to a longer side of `at_least`.
    """
    orientation = orientation_of(picture)
    if picture.format in ("JPEG", "MPO"):
        samples = _decode_jpeg(path.read_bytes(), picture, at_least)
    elif picture.format == "PNG":
        samples = imagecodecs.png_decode(path.read_bytes())
    elif picture.format == "TIFF" and _tiff_tag(picture, ExifTags.Base.BitsPerSample) in DEEP_COLOUR:
        samples = imagecodecs.tiff_decode(path.read_bytes(), index=picture.tell())  # Pillow keeps 8 bits
        if _tiff_tag(picture, ExifTags.Base.PlanarConfiguration) == 2:
            samples = np.moveaxis(samples, 0, -1)
    elif picture.format == "HEIF" and picture.info.get("bit_depth", 8) > 8:
        samples = _decode_deep_heic(path, picture.info["bit_depth"])
    else:
        samples = _decode_with_pillow(path, picture)
        orientation = orientation_of(picture)  # Pillow turns a TIFF itself, and then clears the tag
    return np.atleast_3d(turn(samples, orientation))


def upright_indices(picture: Image.Image) -> np.ndarray:
    """Return a palette picture's (height, width) uint8 indices, turned as EXIF says."""
    return turn(np.asarray(picture), orientation_of(picture))


def _decode_jpeg(data: bytes, picture: Image.Image, at_least: int | None) -> np.ndarray:
    reduction = max(n for n in (1, 2, 4, 8) if n == 1 or (at_least and max(picture.size) // n >= at_least))
    width, height = (-(-side // reduction) for side in picture.size)
    if picture.mode != "CMYK":
        space = "GRAY" if picture.mode == "L" else "RGB"
        scale = {"min_width": width, "min_height": height} if reduction > 1 else {}
        try:
            return simplejpeg.decode_jpeg(data, space, **scale)
        except ValueError as error:
            if any(sign in str(error).lower() for sign in JPEG_DAMAGE):
                raise
    with Image.open(io.BytesIO(data)) as lenient:
        lenient.draft(None, (width, height))
        return np.array(lenient)


def _decode_deep_heic(path: Path, bits: int) -> np.ndarray:
    heif = import_extra("pillow_heif", "heic", "Reading HEIC").open_heif(path, convert_hdr_to_8bit=False)
    shifted = np.asarray(heif)
    return shifted | shifted >> bits  # so that white is 65535


def _decode_deep_grey(path: Path, picture: Image.Image) -> np.ndarray:
    levels = np.nan_to_num(np.asarray(picture))
    low, high = levels.min(), levels.max()
    if picture.mode == "F":
        white = next((scale for scale in (1, 255) if high <= FLOAT_HEADROOM * scale), 0)
        white = 0 if white == 255 and high < 64 and (levels % 1).any() else white  # light, or metres
    else:
        white = 4095 if _tiff_tag(picture, ExifTags.Base.BitsPerSample) == (12,) else FULL
    if high > FLOAT_HEADROOM * white or low < -white / 4:
        cause = f"Its values run from {low:g} to {high:g}, on no known scale. Save it with 8 or 16 bits."
        raise UnreadableError(path, cause)
    grey = np.rint(levels.astype(np.float32) * (FULL / white)).clip(0, FULL).astype(np.uint16)
    is_white_zero = _tiff_tag(picture, ExifTags.Base.PhotometricInterpretation) == 0
    return ~grey if is_white_zero else grey  # Pillow inverts only up to 8 bits


def _decode_with_pillow(path: Path, picture: Image.Image) -> np.ndarray:
    if picture.mode.startswith(("I", "F")):
        return _decode_deep_grey(path, picture)
    if picture.mode in ("L", "LA", "RGB", "RGBA", "CMYK"):
        return np.array(picture)
    return np.array(picture.convert("L" if picture.mode == "1" else "RGB"))


def _tiff_tag(picture: Image.Image, tag: int) -> object:
    return getattr(picture, "tag_v2", {}).get(tag)


def orientation_of(picture: Image.Image) -> int:
    # The PNG plugin's own getexif decodes the whole picture in search of a tag.
    exif = Image.Image.getexif(picture) if picture.format == "PNG" else picture.getexif()
    orientation = exif.get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def turn(samples: np.ndarray, orientation: int) -> np.ndarray:
    """Return stored pixels upright, given their EXIF orientation."""
    if orientation >= 5:
        samples = cv2.transpose(samples)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return samples if flip is None else cv2.flip(samples, flip)


def _why_no_content(path: Path) -> str:
    if path.is_dir():
        return "It is a folder." if os.access(path, os.R_OK) else NO_PERMISSION
    if path.exists():
        return "The file is empty."
    return "It is a link that leads nowhere." if path.is_symlink() else "There is no such file."


def _too_large(path: Path) -> UnreadableError:
    return UnreadableError(path, f"The picture has over {MAX_PIXELS // 10**6} megapixels. Reduce it.")


def read_photo(path: str | PathLike[str], at_least: int | None = None) -> np.ndarray:
    """Return (height, width, 3) sRGB, uint8 or uint16, with EXIF rotation and its stated colours applied.

    Given `at_least`, a JPEG may come reduced, which is quicker, but not below that longer side.
    """
    path = Path(path)
    if is_raw(path):
        return _develop_raw(path)
    with open_picture(path) as picture:
        samples = upright_samples(path, picture, at_least)
        profile = stated_profile(path, picture, grey=samples.shape[2] < 3)
        return to_srgb(samples, profile, cmyk=picture.mode == "CMYK")


def photo_size(path: Path) -> Size:
    """Return the width and height of the upright photo, from its header where it has one."""
    if is_raw(path):
        return size_of(_develop_raw(path))
    with open_picture(path) as picture:
        return upright_size(picture)


def _develop_raw(path: Path) -> np.ndarray:
    """Develop as the camera would have: its white balance and matrix, exposure from the scene."""
    rawpy = import_extra("rawpy", "raw", "Reading camera RAW")
    with blaming(path):
        try:
            with rawpy.imread(io.BytesIO(path.read_bytes())) as raw:
                # LibRaw's own brightening clips the top percent of the pixels, often the white patch.
                linear = raw.postprocess(use_camera_wb=True, output_bps=16, gamma=(1, 1), no_auto_bright=True)
        except rawpy.LibRawError as error:
            cause = "The file is damaged, or LibRaw does not know its camera. Convert it to DNG."
            raise UnreadableError(path, cause) from error
    linear = np.broadcast_to(linear, (*linear.shape[:2], 3))  # a monochrome sensor gives one channel
    stride = meter_stride(linear)
    tones = np.quantile(linear[::stride, ::stride], QUANTILES, axis=(0, 1)) / FULL
    return develop(linear, Development(stops=choose_stops(tones)))
