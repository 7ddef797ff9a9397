"""One photo's composites (ccHarmony, section 2.3): its light, through standard light, to each reference's."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ccbuild.curation.lighting.foreground_light import judge_foreground
from ccbuild.curation.pairing.foregrounds import ForegroundLimits, choose_foregrounds
from ccbuild.curation.pairing.references import Draw
from ccbuild.curation.pairing.subjects import Subject
from ccbuild.curation.photos.real_images import cropping_of
from ccbuild.dataset.drops import Drop, Reason
from ccbuild.dataset.iharmony.layout import Split
from ccbuild.dataset.iharmony.writer import Batch, Encoding, Origin, RealWriter
from ccbuild.dataset.masks.foreground import Foreground
from ccbuild.dataset.references import Reference
from ccbuild.dataset.work.photo import Photo
from ccbuild.jobs.files import digest, stamp
from ccbuild.jobs.journal import Done
from ccbuild.jobs.output import Output
from ccbuild.lights.relighting import relight_on


@dataclass(frozen=True)
class Settings:
    method: str
    references: int
    limits: ForegroundLimits
    encoding: Encoding
    device: str


@dataclass(frozen=True)
class CompositeTask:
    subject: Subject
    split: Split
    candidates: list[Reference]
    settings: Settings
    with_sheets: bool

    def key(self) -> object:
        """The candidates are left to `still_holds`, since only the first few are ever dealt."""
        photo = self.subject.photo
        light = [(chart.colours.tolist(), chart.usable.tolist()) for chart in photo.charts[:1]]
        real = photo.name, photo.id, photo.checksum, stamp(self.subject.path), photo.crop, photo.development
        masks = [mask.key() for mask in self.subject.masks]
        return real, light, masks, photo.scene, self.split, asdict(self.settings), self.with_sheets

    def still_holds(self, result: dict[str, Any]) -> bool:
        return bool(result["candidates"] == self._digest_of_candidates(result["dealt"]))

    def run(self, output: Output) -> Done:
        photo, settings = self.subject.photo, self.settings
        batch = Batch(output, settings.encoding, self.with_sheets)
        cropping = cropping_of(photo, settings.encoding.max_size)
        foregrounds, drops = choose_foregrounds(self.subject.masks, cropping, settings.limits)
        batch.drop("masks", *drops)
        lasting = not any(drop.reason == Reason.UNREADABLE_MASK for drop in drops)
        draw = Draw(photo.light, self.candidates, settings.method, balanced=not photo.charts)

        real = (
            self.subject.real(settings.method, settings.encoding.max_size)
            if foregrounds
            else Drop(photo.name, Reason.NO_MASK, "None of its masks is usable.")
        )
        if isinstance(real, Drop):
            detail = f"{photo.name} is dropped as {real.reason}."
            batch.drop("photos", real)
            batch.drop("masks", *(Drop(each.name, Reason.PHOTO_DROPPED, detail) for each in foregrounds))
            lasting = lasting and not foregrounds
        else:
            writer = RealWriter(batch, Origin(photo.name, photo.id, str(photo.scene), self.split), real)
            for foreground in foregrounds:
                if not self._write_composites(writer, real, foreground, draw):
                    batch.drop("masks", self._no_reference(foreground.name))
            if not batch.pairs:
                batch.drop("photos", self._no_reference(photo.name))
        batch.drop("references", *draw.skipped)
        return batch.done(
            lasting=lasting, dealt=draw.dealt, candidates=self._digest_of_candidates(draw.dealt)
        )

    def _write_composites(
        self, writer: RealWriter, real: np.ndarray, foreground: Foreground, draw: Draw
    ) -> int:
        photo, settings = self.subject.photo, self.settings
        drawn = draw.take(settings.references, foreground.name, foreground.sample(real))
        targets = [reference.light for reference, _ in drawn]
        pixels = real[foreground.box.slices]
        relit = relight_on(settings.device, pixels, photo.light, targets, foreground.mask, settings.method)
        flag = _flag(real, foreground, photo)
        for (reference, change), composite in zip(drawn, relit, strict=True):
            writer.add(
                foreground,
                composite,
                change,
                reference=reference.name,
                method=settings.method,
                flag=flag,
                reference_stops=round(reference.light.stops, 2),
                photo_checksum=photo.checksum,
                reference_checksum=reference.checksum,
            )
        return len(drawn)

    def _no_reference(self, name: str) -> Drop:
        if self.candidates:
            return Drop(name, Reason.NO_REFERENCE, "Every reference changes it too little or clips it.")
        detail = f"No other scene of the {self.split} split has a light. Add photos, or other --lights."
        return Drop(name, Reason.NO_REFERENCE, detail)

    def _digest_of_candidates(self, count: int) -> str:
        return digest([reference.key for reference in self.candidates[:count]])


def _flag(real: np.ndarray, foreground: Foreground, photo: Photo) -> str | None:
    """Say so if the chart plainly does not stand for the foreground's light (section 2.2)."""
    if not photo.charts:
        return None
    verdict = judge_foreground(real, foreground.whole_mask(), photo.light.patches)
    return verdict.sentence if verdict.misleading else None
