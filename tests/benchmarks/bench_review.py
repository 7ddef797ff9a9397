"""The review page in Chromium, on 10,000 photos with two proposals each, and on 100,000 pairs."""

import json
import os
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

import ccbuild
from ccbuild.curation import matches, work
from ccbuild.jobs.files import checksum
from ccbuild.jobs.records import format_lines
from ccbuild.masks.labelling import Labelling, add_to_record
from ccbuild.samples.folders import write_sample_photos

PHOTOS, PAIRS, SIZE = 10_000, 100_000, (1600, 1200)
KEYS, LOOK_SECONDS = 30, 0.5

# From the key to the frame that holds the next picture with its outlines, and to the end of the saving.
TIME_A_KEY = """async ([key, picture]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const address = () => document.getElementById(picture).getAttribute("href");
  const [before, start] = [address(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const outline = () => document.querySelector("#marks :is(.saved, .edge)");
  while (!address() || address() === before || !outline()) await frame();
  await Object.assign(new Image(), { src: address() }).decode();
  await frame();
  const shown = performance.now() - start;
  while (document.getElementById("saved").textContent !== "Every change is saved.") await frame();
  return [shown, performance.now() - start];
}"""


def multiply_photos(folder):
    """Turn the WORK of one photo into one of many, by links to its files."""
    one = work.read_work(folder / "work")
    (photo,), originals = one.photos, sorted((folder / "masks").iterdir())[:2]
    copies = [replace(photo, name=f"{n:05}.jpg", id=f"{n:05}", scene=f"{n:05}") for n in range(PHOTOS)]
    (masks := folder / "proposed").mkdir()
    for copy in copies:
        os.link(one.photos_folder / photo.name, one.photos_folder / copy.name)
        os.link(one.folder / work.preview_name(photo.id), one.folder / work.preview_name(copy.id))
        for number, original in enumerate(originals, 1):
            os.link(original, masks / (name := f"{copy.id}_{number}.png"))
            add_to_record(
                masks, name, copy.name, checksum(original), labelling=Labelling.PROPOSED, tool="none"
            )
    (one.folder / work.PHOTOS).write_text("".join(format_lines(copy.to_json() for copy in copies)))
    (one.folder / work.MATCHES).write_text(json.dumps({"photos": matches._contents(copies), "matches": []}))
    return masks


def multiply_pairs(listed):
    row = json.loads(listed.read_text().splitlines()[0])
    rows = (row | {"reference": f"light {n}", "delta_e": n % 997 / 20} for n in range(PAIRS))
    listed.write_text("".join(format_lines(rows)))


def time_keys(page, title, keys, picture, folder, **options):
    """The first key of `keys` is pressed once, and the second is timed."""
    start, used = time.perf_counter(), time.process_time()
    with ccbuild.review(folder, port=0, **options) as server:
        page.goto(server.url)
        page.wait_for_selector(".photo, #strip img")
        seconds, used = time.perf_counter() - start, time.process_time() - used
        print(f"\n{title}: open in {seconds:.1f} s, {used:.1f} CPU seconds")
        page.keyboard.press(keys[0])
        page.wait_for_selector("#marks :is(.saved, .edge)")
        taken = []
        for _ in range(KEYS):
            time.sleep(LOOK_SECONDS)
            taken.append(page.evaluate(TIME_A_KEY, [keys[1], picture]))
        for name, times in zip(("the next is shown", "the key is saved"), np.transpose(taken), strict=True):
            print(f"  {name:24}{median(times):6.0f} ms median{max(times):6.0f} ms at worst")
        page.goto("about:blank")


def main():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        print("Skipped: chromium is not on the PATH.")
        return
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        photos, masks = write_sample_photos(folder, 1, size=SIZE)
        ccbuild.extract_checkers(photos, folder / "work")
        ccbuild.make_composites(folder / "work", folder / "set", masks=masks, lights="spectral", references=1)
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]).new_page()
        page.set_default_timeout(120_000)
        # A folder with no model in it keeps SAM, which bench_masks times, out of this.
        options = {"masks": multiply_photos(folder), "model": folder}
        time_keys(page, f"{PHOTOS} photos, accepting", ["Enter", "y"], "quick", folder / "work", **options)
        multiply_pairs(folder / "set" / "HChecker" / "pairs.jsonl")
        time_keys(page, f"{PAIRS} pairs, rejecting", ["m", "d"], "composite", folder / "set")


if __name__ == "__main__":
    main()
