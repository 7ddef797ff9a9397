"""The forms of an export: folders for Harmonizer and DiffHarmony, WebDataset's tar shards, and Parquet."""

import io
import json
import tarfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from types import ModuleType
from typing import Any

from ccbuild.datasets import layout
from ccbuild.datasets.conversion import Conversion, Outcome, Triple, convert, described, source_stamps
from ccbuild.datasets.credits import COLUMNS
from ccbuild.datasets.layout import Split
from ccbuild.datasets.naming import Named
from ccbuild.errors import import_extra
from ccbuild.jobs.files import Content, digest, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.jobs.records import format_lines, format_manifest

FOLDER = "data"
SHARD_BYTES = 128 * 2**20  # a worker holds one shard in memory
BYTES_PER_PIXEL = 1.25  # of a pair's three files at a high quality, to foresee a resized pair's size
ROW_GROUP_BYTES = 16 * 2**20  # what a reader must fetch to get one row
PICTURES = ("composite", "mask", "real")
FACTS = (
    "name",
    "subset",
    "scene",
    "photo",
    "reference",
    "method",
    "edit",
    "category",
    *COLUMNS,
)  # text; empty where the source is silent

Facts = tuple[str, ...]
Sample = tuple[Triple, dict[str, str]]


@dataclass(frozen=True)
class PhotoTask:
    """Writes the pairs of one real image."""

    pairs: Sequence[Named]
    conversion: Conversion

    def key(self) -> object:
        return source_stamps(self.pairs), asdict(self.conversion)

    def run(self, output: Output) -> Done:
        outcome, written = Outcome(), []
        for triple in outcome.keep(convert(self.pairs, self.conversion)):
            for name, content in _files(triple, with_harmonizer=self.conversion.with_png):
                if name not in written:
                    output.write(name, content)
                    written.append(name)
        return outcome.done(written)


def photo_tasks(pairs: Sequence[Named], conversion: Conversion) -> list[PhotoTask]:
    photos = groupby(pairs, key=lambda pair: (pair.subset, pair.photo))
    return [PhotoTask(list(sharing), conversion) for _, sharing in photos]


def tree_lists(pairs: Sequence[Named], options: dict[str, Any]) -> Iterator[tuple[str, Content]]:
    """Yield the name and text of every list and record of the iHarmony4 layout."""
    for subset, group in groupby(pairs, key=lambda pair: pair.subset):
        members = list(group)
        yield f"{subset}/{layout.MANIFEST}", format_manifest(layout.FORMAT, options=options)
        yield f"{subset}/{layout.PAIRS}", format_lines(record.to_json() for _, record in described(members))
        for split in Split:
            names = (f"{pair.stem}.jpg\n" for pair in members if pair.split == split)
            yield f"{subset}/{layout.list_name(subset, split)}", "".join(names)
    for split in Split:
        lines = (f"{path}\n" for path in _composites(pairs, split))
        yield layout.list_name(layout.ROOT_LIST_PREFIX, split), "".join(lines)


def diffharmony_lists(pairs: Sequence[Named]) -> Iterator[tuple[str, Content]]:
    for split in Split:
        yield f"{split}.jsonl", format_lines({"file_name": p, "text": ""} for p in _composites(pairs, split))


def _composites(pairs: Sequence[Named], split: Split) -> Iterator[str]:
    return (f"{pair.subset}/{pair.files['composite']}" for pair in pairs if pair.split == split)


def _files(triple: Triple, *, with_harmonizer: bool) -> Iterator[tuple[str, bytes]]:
    pair = triple.pair
    contents = {"composite": triple.composite.jpeg, "mask": triple.mask, "real": triple.real.jpeg}
    for role, name in pair.files.items():
        yield f"{pair.subset}/{name}", contents[role]
    if with_harmonizer:
        # Its three folders need equal names, ending included, and only PNG keeps a mask binary.
        for folder, png in {
            "comp": triple.composite.png,
            "mask": triple.mask,
            "image": triple.real.png,
        }.items():
            yield f"{pair.subset}/{pair.split}/{folder}/{pair.stem}.png", png


def pack_tar(samples: Sequence[Sample]) -> bytes:
    """A sample is the run of members that share a name up to the first dot."""
    # Joined at once, since TarFile copies in small blocks into a growing buffer.
    pieces = []
    for triple, facts in samples:
        for ending, content in (_pictures(triple) | {"json": json.dumps(facts).encode()}).items():
            member = tarfile.TarInfo(f"{triple.pair.key}.{ending}")  # with no time or owner
            member.size = len(content)
            pieces += [member.tobuf(encoding="utf-8"), content, bytes(-len(content) % tarfile.BLOCKSIZE)]
    return b"".join([*pieces, bytes(2 * tarfile.BLOCKSIZE)])


def pack_parquet(samples: Sequence[Sample]) -> bytes:
    """Pictures are stored as the `datasets` library stores its Image feature."""
    parquet = import_parquet()
    import pyarrow as pa

    picture = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    features = {name: {"_type": "Image"} for name in PICTURES} | {
        name: {"dtype": "string", "_type": "Value"} for name in FACTS
    }
    schema = pa.schema(
        dict.fromkeys(PICTURES, picture) | dict.fromkeys(FACTS, pa.string()),
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    rows: list[dict[str, Any]] = [_row(triple) | facts for triple, facts in samples]
    total = sum(len(row[name]["bytes"]) for row in rows for name in PICTURES)
    per_group = max(len(rows) * ROW_GROUP_BYTES // total, 1)
    packed = io.BytesIO()
    with parquet.ParquetWriter(
        packed,
        schema,
        compression="none",
        write_statistics=False,
        # The dictionary stores once the real image and mask that neighbouring rows repeat.
        use_dictionary=["real.bytes", "mask.bytes", *FACTS],
        dictionary_pagesize_limit=SHARD_BYTES,
    ) as writer:
        for start in range(0, len(rows), per_group):
            writer.write_table(pa.Table.from_pylist(rows[start : start + per_group], schema))
    return packed.getvalue()


def import_parquet() -> ModuleType:
    return import_extra("pyarrow.parquet", "parquet", "Writing Parquet")


PACKERS: dict[str, tuple[str, Callable[[Sequence[Sample]], bytes]]] = {
    "webdataset": ("tar", pack_tar),
    "parquet": ("parquet", pack_parquet),
}


@dataclass(frozen=True)
class ShardTask:
    name: str
    pairs: Sequence[Named]
    facts: dict[str, Facts]  # by the pair's key
    conversion: Conversion
    pack: Callable[[Sequence[Sample]], bytes]

    def key(self) -> object:
        return self.name, source_stamps(self.pairs), self.facts, asdict(self.conversion)

    def run(self, output: Output) -> Done:
        outcome = Outcome()
        samples = [
            (triple, dict(zip(FACTS, self.facts[triple.pair.key], strict=True)))
            for triple in outcome.keep(convert(self.pairs, self.conversion))
        ]
        if samples:
            output.write(self.name, self.pack(samples))
        return outcome.done([self.name] if samples else [])


def shard_tasks(
    pairs: Sequence[Named], conversion: Conversion, kind: str, shard_size: int
) -> list[ShardTask]:
    """Put the photos into shards in a fixed random order, so that each is a fair sample of its split."""
    ending, pack = PACKERS[kind]
    facts = {
        pair.key: (pair.key, pair.subset, *(_text(getattr(record, name)) for name in FACTS[2:]))
        for pair, record in described(pairs)
    }
    shuffled = sorted(pairs, key=lambda pair: digest(pair.subset, pair.photo))
    return [
        ShardTask(
            f"{FOLDER}/{split}-{number:05}.{ending}",
            shard,
            {p.key: facts[p.key] for p in shard},
            conversion,
            pack,
        )
        for split in Split
        for number, shard in enumerate(
            _shards([p for p in shuffled if p.split == split], conversion, shard_size)
        )
    ]


def _text(value: object) -> str:
    """A file name may hold bytes that are not UTF-8, which Arrow refuses."""
    return str(value or "").encode(errors="backslashreplace").decode()


def _shards(pairs: Sequence[Named], conversion: Conversion, shard_size: int) -> Iterator[list[Named]]:
    shard: list[Named] = []
    total = 0.0
    for pair in pairs:
        size = _expected_bytes(pair, conversion)
        if shard and (len(shard) == shard_size or total + size > SHARD_BYTES):
            yield shard
            shard, total = [], 0
        shard.append(pair)
        total += size
    if shard:
        yield shard


def _expected_bytes(pair: Named, conversion: Conversion) -> float:
    if conversion.size:
        return BYTES_PER_PIXEL * conversion.size**2
    stamps = map(stamp, (pair.source.composite, pair.source.mask, pair.source.real))
    stored, longest = sum(found[0] for found in stamps if found), conversion.encoding.max_size
    return min(stored, BYTES_PER_PIXEL * longest**2) if longest else stored


def _pictures(triple: Triple) -> dict[str, bytes]:
    return {"composite.jpg": triple.composite.jpeg, "mask.png": triple.mask, "real.jpg": triple.real.jpeg}


def _row(triple: Triple) -> dict[str, Any]:
    paths = triple.pair.files
    contents = zip(PICTURES, _pictures(triple).values(), strict=True)
    return {name: {"bytes": content, "path": paths[name].rpartition("/")[2]} for name, content in contents}
