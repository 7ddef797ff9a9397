"""The choice that --categories makes among annotated objects."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from ccbuild.drops import Drop, Reason
from ccbuild.errors import InputError
from ccbuild.jobs.files import fold
from ccbuild.masks.shapes import MarkedObject

MOST_LISTED = 20


def judge_category(name: str, label: MarkedObject, chosen: Sequence[str]) -> Drop | None:
    """Return a drop for an object that is not chosen. With no choice, all are but panoptic stuff."""
    if not chosen and label.is_stuff:
        return Drop(name, Reason.CATEGORY, f"It is {label.category}, no object; --categories can ask for it.")
    wanted = {_plain(part) for text in chosen for part in (text, *text.split(","))}
    if not chosen or (label.category and _plain(label.category) in wanted):
        return None
    has = f"Its category is {label.category}" if label.category else "It has no category"
    return Drop(name, Reason.CATEGORY, f"{has}, and --categories asks for others.")


def require_categories(chosen: Sequence[str], present: Collection[str]) -> None:
    """Raise for a chosen category that no annotation has, which is most often a slip."""
    known = {_plain(category): category for category in present}
    parts = (part for text in chosen if _plain(text) not in known for part in text.split(","))
    if missing := next((part.strip() for part in parts if _plain(part) and _plain(part) not in known), None):
        close = [known[name] for name in get_close_matches(_plain(missing), known)]
        listed = ", ".join(close or sorted(present)[:MOST_LISTED])
        cure = f"Choose from categories such as: {listed}." if known else "Only annotation files give them."
        raise InputError(f"--categories: no mask has the category '{missing}'. {cure}")


def _plain(category: str) -> str:
    return " ".join(fold(category).replace("_", " ").split())
