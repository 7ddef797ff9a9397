"""What happens to one pixel, written once for every back end.

A value here is a numba scalar, a NumPy array or a torch tensor, and `k` is anything that gives a value for
an index. So the formulas use only arithmetic and the six primitives below, and no literal number, which
would make numba widen float32 to float64.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Value: TypeAlias = Any
Colour: TypeAlias = tuple[Value, Value, Value]
Formula: TypeAlias = Callable[[Value, Value, Value, Value], Colour]  # r, g, b, coefficients


def one_like(x: Value) -> Value:
    return 1


def clip(x: Value) -> Value:
    return x.clip(0, 1)


def lesser(x: Value, y: Value) -> Value:
    return x.clip(max=y)


def positive_part(x: Value) -> Value:
    return x.clip(min=0)


def root(x: Value) -> Value:
    return x**0.5


def with_sign_of(x: Value, other: Value) -> Value:
    """Return `x`, negated where `other` is negative. Unlike `abs`, this keeps a gradient at zero."""
    return x - 2 * x * (other < 0)


def blend(old: Value, new: Value, weight: Value) -> Value:
    """Return exactly `old` at weight 0 and exactly `new` at weight 1."""
    return weight * new + (one_like(weight) - weight) * old


# The paper's method: a polynomial each way. `k` holds a 3 x 11 matrix.


def polynomial_terms(r: Value, g: Value, b: Value) -> tuple[Value, ...]:
    """Return the paper's terms in its order, but for the constant that comes last."""
    return r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b


def _weighted_terms(t: tuple[Value, ...], k: Value, at: int) -> Value:
    affine = k[at + 10] + k[at] * t[0] + k[at + 1] * t[1] + k[at + 2] * t[2]
    crossed = affine + k[at + 3] * t[3] + k[at + 4] * t[4] + k[at + 5] * t[5]
    return crossed + k[at + 6] * t[6] + k[at + 7] * t[7] + k[at + 8] * t[8] + k[at + 9] * t[9]


def polynomial(r: Value, g: Value, b: Value, k: Value) -> Colour:
    """Map sRGB to sRGB, clipped to 0-1."""
    t = polynomial_terms(r, g, b)
    return clip(_weighted_terms(t, k, 0)), clip(_weighted_terms(t, k, 11)), clip(_weighted_terms(t, k, 22))


# The default method. `k` holds two matrices at 0 and 12, the tone curve at 9 and the highlights at 21.


def _mix(r: Value, g: Value, b: Value, k: Value, at: int) -> Colour:
    return (
        k[at] * r + k[at + 1] * g + k[at + 2] * b,
        k[at + 3] * r + k[at + 4] * g + k[at + 5] * b,
        k[at + 6] * r + k[at + 7] * g + k[at + 8] * b,
    )


def tone(linear: Value, toe: Value, low: Value, high: Value) -> Value:
    """Encode linear light with a curve that rises for any positive `toe`, `low` and `high`.

    A square root, straightened near black by `toe`, feeds a rational quadratic from (0, 0) to (1, 1) with
    the slopes `low` and `high` at its ends. The curve goes on straight above white and is mirrored below
    black, so colours outside the gamut stay invertible.
    """
    one = one_like(linear)
    level = root(toe * toe + with_sign_of(linear, linear)) - toe
    x = lesser(level, one)
    arch = x - x * x
    curved = (x * x + low * arch) / (arch * (low + high - one - one) + one)
    return with_sign_of(curved + high * (level - x), linear)


def inverse_tone(encoded: Value, toe: Value, low: Value, high: Value) -> Value:
    """Undo `tone`."""
    one = one_like(encoded)
    size = with_sign_of(encoded, encoded)
    y = lesser(size, one)
    two = one + one
    h = low / two - y * ((low + high) / two - one)
    level = y / (h + root((h - y) * (h - y) + (y - y * y))) + (size - y) * (one / high)
    return with_sign_of(level * (level + (toe + toe)), encoded)


def _overflow(r: Value, g: Value, b: Value, k: Value) -> Colour:
    """Return how far each channel of a blown highlight truly lies above the value that the photo holds.

    The weakest channel of the light clips last, so it tells where the others would be on a grey surface.
    """
    weakest = k[21] * r + k[22] * g + k[23] * b
    return _lost(r, weakest, k, 24), _lost(g, weakest, k, 28), _lost(b, weakest, k, 32)


def _lost(value: Value, weakest: Value, k: Value, at: int) -> Value:
    return positive_part(lesser(k[at] * value + k[at + 1], k[at + 2] * weakest + k[at + 3]))


def develop(r: Value, g: Value, b: Value, k: Value) -> Colour:
    """Map linear RGB under standard light to a photo's sRGB, clipped to 0-1."""
    r, g, b = _mix(r, g, b, k, 0)
    curve = k[9], k[10], k[11]
    r, g, b = _mix(tone(r, *curve), tone(g, *curve), tone(b, *curve), k, 12)
    over = _overflow(r, g, b, k)
    return clip(r - over[0]), clip(g - over[1]), clip(b - over[2])


def undevelop(r: Value, g: Value, b: Value, k: Value) -> Colour:
    """Map a photo's sRGB to linear RGB under standard light, not clipped. The exact inverse of `develop`."""
    over = _overflow(r, g, b, k)
    r, g, b = _mix(r + over[0], g + over[1], b + over[2], k, 0)
    curve = k[9], k[10], k[11]
    return _mix(inverse_tone(r, *curve), inverse_tone(g, *curve), inverse_tone(b, *curve), k, 12)


# Another camera's rendering. `k` holds two matrices at 0 and 12, the encoding at 9, flare at 21, the
# shoulder at 24 and contrast at 27.


def render(r: Value, g: Value, b: Value, k: Value) -> Colour:
    """Map linear RGB under standard light to a photo's sRGB, clipped to 0-1."""
    r, g, b = _mix(r, g, b, k, 0)
    r, g, b = _mix(_graded(r + k[21], k), _graded(g + k[22], k), _graded(b + k[23], k), k, 12)
    return clip(r), clip(g), clip(b)


def _graded(linear: Value, k: Value) -> Value:
    """Encode, roll the highlights off by Reinhard's curve with a white point, and add an S-curve."""
    one = one_like(linear)
    level = tone(linear, k[9], k[10], k[11])
    excess = positive_part(level - k[24])
    scaled = excess * k[25]
    x = clip(level - excess + excess * (one + scaled * k[26]) / (one + scaled))
    return x + k[27] * (x - x * x) * (x + x - one)
