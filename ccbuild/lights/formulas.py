"""What happens to one pixel, written once for every back end.

A value here is a numba scalar, a NumPy array or a torch tensor. So the functions use operators and the
two primitives below and nothing else, and no float literal, which numba would widen to float64.
"""

from typing import Any, TypeAlias

Value: TypeAlias = Any
Colour: TypeAlias = tuple[Value, Value, Value]


def clip(x: Value, low: Value, high: Value) -> Value:
    return x.clip(low, high)


def root(x: Value) -> Value:
    return x**0.5


def polynomial_terms(r: Value, g: Value, b: Value) -> tuple[Value, ...]:
    """Return the paper's terms in its order, but for the constant that comes last."""
    return r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b


def polynomial(t: tuple[Value, ...], k: Value, at: int) -> Value:
    """Return one channel, clipped to 0-1, from the eleven coefficients that start at `k[at]`."""
    affine = k[at + 10] + k[at + 0] * t[0] + k[at + 1] * t[1] + k[at + 2] * t[2]
    crossed = affine + k[at + 3] * t[3] + k[at + 4] * t[4] + k[at + 5] * t[5] + k[at + 9] * t[9]
    return clip(crossed + k[at + 6] * t[6] + k[at + 7] * t[7] + k[at + 8] * t[8], 0, 1)


def paper_formula(r: Value, g: Value, b: Value, k: Value) -> Colour:
    t = polynomial_terms(r, g, b)
    t = polynomial_terms(polynomial(t, k, 0), polynomial(t, k, 11), polynomial(t, k, 22))
    return polynomial(t, k, 33), polynomial(t, k, 44), polynomial(t, k, 55)


def default_formula(r: Value, g: Value, b: Value, k: Value) -> Colour:
    r, g, b = r * r, g * g, b * b
    return (
        root(clip(k[0] * r + k[1] * g + k[2] * b, 0, 1)),
        root(clip(k[3] * r + k[4] * g + k[5] * b, 0, 1)),
        root(clip(k[6] * r + k[7] * g + k[8] * b, 0, 1)),
    )
