"""Plan a blind user study: codes that stand for the methods' results, and a balanced list of trials."""

import hashlib
import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ccbuild.errors import InputError

CODE = re.compile(r"blind-([0-9a-f]*)", re.IGNORECASE)
ID_DIGITS = 16
PADDING = 4  # zeros after the longest name, by which a damaged code is known

Trial = tuple[int, int, int]  # a picture, and the methods on the left and on the right


def encode_methods(methods: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Return a code for each method's result, of one length and with nothing in common between pictures.

    The name is masked with a hash of the result's id, so that `rank` can read it with no key to keep.
    """
    names = [method.encode(errors="backslashreplace") for method in methods]
    length = max(map(len, names)) + PADDING
    masked = (_masked(name.ljust(length, b"\0"), each) for name, each in zip(names, ids, strict=True))
    return [f"blind-{each}{name.hex()}" for name, each in zip(masked, ids, strict=True)]


def decode_method(cell: str) -> str:
    """Return the method that a code stands for. Any other text is a method's name already."""
    if not (match := CODE.fullmatch(cell)) or len(match[1]) < ID_DIGITS:
        return cell
    digits = match[1].lower()
    name = b"" if len(digits) % 2 else _masked(bytes.fromhex(digits[ID_DIGITS:]), digits[:ID_DIGITS])
    if not name.endswith(bytes(PADDING)):
        raise InputError(f"the code '{cell}' is damaged. Use the file as the study page saved it.")
    return name.rstrip(b"\0").decode(errors="replace")


def _masked(data: bytes, result_id: str) -> bytes:
    mask = hashlib.shake_128(f"ccbuild study {result_id}".encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


def plan_rounds(pictures: int, methods: int, random: np.random.Generator) -> list[list[Trial]]:
    """Return every two methods on every picture, in rounds that each hold every two methods once.

    In any run of rounds the pictures come evenly, and each method is as often left as right.
    """
    order, pairs = random.permutation(pictures).tolist(), list(combinations(range(methods), 2))
    rounds = []
    for number in range(pictures):
        trials = []
        for place, (a, b) in enumerate(pairs):
            picture = order[(number + place * pictures // len(pairs)) % pictures]
            trials.append((picture, a, b) if (number + a + b) % 2 else (picture, b, a))
        rounds.append([trials[index] for index in random.permutation(len(trials))])
    return rounds
