"""The page on which a DATASET's pairs are looked through and rejected. A pair goes by a key, never a path."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from flask import Flask, Response, abort, request

from ccbuild.datasets.layout import PAIRS, REJECTED
from ccbuild.datasets.lists import subset_folders
from ccbuild.datasets.pairs import read_pair_records
from ccbuild.datasets.rejections import read_rejections, reject, take_back
from ccbuild.errors import CcbuildError, InputError
from ccbuild.images.pixels import fit_within, shrink, size_of, to_uint8
from ccbuild.images.reading import read_photo
from ccbuild.jobs.files import digest, stamp
from ccbuild.masks.pictures import read_mask, resize_mask
from ccbuild.web import views
from ccbuild.web.app import Json, body, first_revision, jpeg, undone_by

PAIRS_AT_ONCE = 100
SIDES = {"thumbnail": 240, "composite": 2048, "real": 2048}

Identity = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Pair:
    """The little of a pair's record that the page shows, since 100,000 of them are held."""

    subset: str
    identity: Identity
    files: tuple[str, ...] = ()  # composite, real and mask; none once a build has replaced it
    split: str | None = None
    change: tuple[float | None, ...] = (None, None, None)  # ΔE, brightness and warmth

    @property
    def key(self) -> str:
        return digest(self.subset, self.identity)


@dataclass
class _Subset:
    folder: Path
    pairs: dict[Identity, _Pair] = field(default_factory=dict)
    rejected: set[Identity] = field(default_factory=set)
    stamps: dict[str, object] = field(default_factory=dict)  # of the files that those were read from
    fault: str | None = None


class DatasetSite:
    page = "dataset.html"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._revision = first_revision()
        self._subsets: dict[str, _Subset] = {}
        self._strongest_first: list[_Pair] = []
        self._by_key: dict[str, _Pair] = {}  # of those that a page has been sent
        self._edits: list[str] = []
        self._notes: list[str] = []
        self.look_for_changes()
        if not self._strongest_first:
            raise InputError(self._fault() or f"{folder}: holds no pairs that ccbuild built.")

    def add_routes(self, app: Flask) -> None:
        app.get("/api/pairs")(self.pairs)
        app.get("/api/pairs/<key>/outline")(self.outline)
        app.get(f"/api/pairs/<key>/<any({','.join(SIDES)}):kind>")(self.picture)
        app.post("/api/pairs/<key>/reject")(self.reject)

    def state(self, since: int) -> Json:
        with self._lock:
            return {
                "revision": self._revision,
                "fault": self._fault(),
                "notes": self._notes,
                "subsets": list(self._subsets),
                "edits": self._edits,
                "rejected": sum(len(subset.rejected) for subset in self._subsets.values()),
                "to_replace": self._to_replace(),
            }

    def look_for_changes(self) -> None:
        with self._lock:
            folders = {folder.resolve().name: folder for folder in subset_folders(self.folder)}
            foreign = [name for name, folder in folders.items() if not (folder / PAIRS).is_file()]
            self._notes = [f"{name} is not shown: ccbuild did not build it." for name in foreign]
            known = self._subsets
            self._subsets = {n: known.get(n) or _Subset(f) for n, f in folders.items() if n not in foreign}
            rebuilt = [name for name, subset in self._subsets.items() if self._read(name, subset)]
            if rebuilt or known.keys() != self._subsets.keys():
                pairs = (pair for subset in self._subsets.values() for pair in subset.pairs.values())
                self._strongest_first = sorted(pairs, key=lambda pair: -(pair.change[0] or 0))
                self._edits = sorted({pair.identity[2] for pair in self._strongest_first})
                self._by_key, self._revision = {}, self._revision + 1

    def last_notes(self) -> list[str]:
        count = self._to_replace()
        return (
            [f"Rejected pairs that are still listed: {count}. Build again to replace them."] if count else []
        )

    def pairs(self) -> Json:
        """Return some of the pairs that pass the page's filter."""
        subset, edit, typed = (request.args.get(name, "") for name in ("subset", "edit", "find"))
        start, typed = max(request.args.get("start", 0, int), 0), typed.casefold()
        with self._lock:
            listed = self._rejected() if request.args.get("rejected") else self._strongest_first
            if subset or edit or typed:
                listed = [
                    pair
                    for pair in listed
                    if subset in ("", pair.subset)
                    and edit in ("", pair.identity[2])
                    and typed in " ".join(pair.identity + pair.files[:1]).casefold()
                ]
            return {
                "total": len(listed),
                "pairs": list(map(self._view, listed[start : start + PAIRS_AT_ONCE])),
            }

    def picture(self, key: str, kind: str) -> Response:
        path = self._file(key, 1 if kind == "real" else 0)
        return jpeg(to_uint8(shrink(read_photo(path, SIDES[kind]), SIDES[kind])))

    def outline(self, key: str) -> Json:
        mask = read_mask(self._file(key, 2))
        return views.outline(resize_mask(mask, fit_within(size_of(mask), views.OUTLINE_SIDE)))

    def reject(self, key: str) -> Json:
        """Set whether a pair is `rejected`. The `cells` of a row that was taken back return with it."""
        wanted, cells, url = body().get("rejected"), body().get("cells") or {}, f"/api/pairs/{key}/reject"
        if not isinstance(wanted, bool) or not isinstance(cells, dict):
            raise InputError("A pair is rejected (true) or not (false).")
        with self._lock:
            self.look_for_changes()
            pair = self._pair(key)
            if fault := (subset := self._subsets[pair.subset]).fault:
                raise CcbuildError(fault)
            if wanted:
                row = {"composite": Path(*pair.files[:1]).name} | {k: str(v) for k, v in cells.items()}
                answer = undone_by(url, rejected=False) if reject(subset.folder, pair.identity, row) else {}
            else:
                removed = take_back(subset.folder, pair.identity)
                answer = undone_by(url, rejected=True, cells=removed) if removed else {}
            self.look_for_changes()
            return answer

    def _read(self, name: str, subset: _Subset) -> bool:
        """Read whichever of a subset's two files has changed, and return whether its pairs have."""
        stamps: dict[str, object] = {file: stamp(subset.folder / file) for file in (PAIRS, REJECTED)}
        if stamps == subset.stamps:
            return False
        rebuilt = stamps[PAIRS] != subset.stamps.get(PAIRS)
        subset.stamps, subset.fault, self._revision = stamps, None, self._revision + 1
        try:
            if rebuilt:
                subset.pairs = {
                    (identity := p.identity): _Pair(
                        name,
                        identity,
                        (p.composite, p.real, p.mask),
                        p.split,
                        (p.delta_e, p.brightness, p.warmth),
                    )
                    for p in read_pair_records(subset.folder)
                    if all(p.identity)
                }
            subset.rejected = {each for some in read_rejections(subset.folder).values() for each in some}
        except CcbuildError as error:
            subset.fault = str(error)
        return rebuilt

    def _rejected(self) -> list[_Pair]:
        pairs = [
            subset.pairs.get(identity) or _Pair(name, identity)
            for name, subset in self._subsets.items()
            for identity in sorted(subset.rejected)
        ]
        return sorted(pairs, key=lambda pair: -(pair.change[0] or 0))

    def _to_replace(self) -> int:
        return sum(len(subset.rejected & subset.pairs.keys()) for subset in self._subsets.values())

    def _fault(self) -> str | None:
        return next((subset.fault for subset in self._subsets.values() if subset.fault), None)

    def _view(self, pair: _Pair) -> Json:
        subset = self._subsets[pair.subset]
        self._by_key[key := pair.key] = pair
        return {
            "key": key,
            "version": digest(subset.stamps[PAIRS]),
            "subset": pair.subset,
            "file": Path(*pair.files[:1]).name,
            "split": pair.split,
            "rejected": pair.identity in subset.rejected,
            **dict(zip(("photo", "mask", "edit", "reference"), pair.identity, strict=True)),
            **dict(zip(("delta_e", "brightness", "warmth"), pair.change, strict=True)),
        }

    def _pair(self, key: str) -> _Pair:
        with self._lock:
            if key not in self._by_key:  # the page may be older than this server, or than the last build
                self._by_key = {pair.key: pair for pair in (*self._rejected(), *self._strongest_first)}
            return self._by_key.get(key) or abort(404, "This DATASET no longer has that pair.")

    def _file(self, key: str, which: int) -> Path:
        pair = self._pair(key)
        name = Path(*pair.files[which : which + 1])
        if not name.parts or name.is_absolute() or ".." in name.parts:
            abort(404, "The pair has no such file in its subset.")
        return self._subsets[pair.subset].folder / name
