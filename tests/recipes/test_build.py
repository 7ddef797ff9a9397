import csv
import json
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ccbuild
from ccbuild.datasets.credits import short_name
from ccbuild.datasets.recipe_file import read_recipe
from ccbuild.samples.folders import write_sample_scenes
from ccbuild_cli.main import main
from tests.files import contents, lines

RECIPES = sorted((Path(__file__).resolve().parents[2] / "examples/recipes").glob("*.toml"))
BRIEF = {"references": 2, "max_size": 96}
HAZE = "def haze(image, mask, rng):\n    return image + rng.uniform(0.2, 0.5) * (0.8 - image)\n"


def compose(project, root="dataset", **options):
    return ccbuild.make_composites(
        project / "work", project / root, **{"masks": project / "masks"} | BRIEF | options
    )


def made(subset):
    return {
        name: content
        for name, content in contents(subset).items()
        if name.endswith((".jpg", ".png", ".txt", "pairs.jsonl"))
    }


def test_one_file_builds_several_subsets(project):
    write_sample_scenes(project, 1, size=(160, 120), directions=["SE"])
    (project / "recipe.toml").write_text(
        'photos = "photos"\nmasks = "masks"\nMax-Size = 96\nreferences = 2\n'
        '[subsets.A]\n[subsets.B]\nedits = "camera"\n'
        '[subsets.C]\nscenes = "scenes"\nmasks = "scene-masks"\n'
    )
    result = CliRunner().invoke(
        main, ["build", str(project / "recipe.toml"), "-o", str(project / "out")], catch_exceptions=False
    )
    assert result.stdout.count("extract-checkers") == 1
    assert [{p["edit"] for p in lines(project / f"out/{name}/pairs.jsonl")} for name in "ABC"] == [
        {"light"},
        {"camera"},
        {"swap"},
    ]
    compose(project, name="A")
    assert made(project / "out/A") == made(project / "dataset/A")
    ccbuild.build(project / "out/C/recipe.toml", project / "again")
    assert made(project / "again/C") == made(project / "out/C")


def test_a_subsets_recipe_rebuilds_it_with_its_history_after_a_move(project, tmp_path):
    (project / "haze.py").write_text(HAZE)
    exec(HAZE, scope := {})
    ccbuild.extract_checkers(project / "photos", project / "work", min_crop=0.3)
    (project / "work/decisions.csv").write_text(
        "photo,decision,crop\nroom-000.jpg,drop\nroom-001.jpg,,100 100 300 200\n"
    )
    compose(project, seed=7)  # which decides the splits
    options = {"edits": ["light", (scope["haze"], 2)], "lights": "spectral", "quality": 90}
    compose(project, **options)
    (project / "dataset/HChecker/rejected.csv").write_text("composite\nroom-002_1_1.jpg\n")
    compose(project, **options)
    moved = project.rename(tmp_path / "moved")
    recipe = moved / "dataset/HChecker/recipe.toml"
    assert str(tmp_path) not in recipe.read_text()
    assert tomllib.loads(recipe.read_text())["min_crop"] == 0.3

    with pytest.raises(ccbuild.InputError, match="no edit 'haze'"):
        ccbuild.build(recipe, moved / "again")
    ccbuild.build(recipe, moved / "again", functions=f"{moved / 'haze.py'}:haze")
    assert made(moved / "again/HChecker") == made(recipe.parent)

    (moved / "masks/room-003_1.png").unlink()
    with pytest.raises(ccbuild.InputError, match=r"masks is not what .*\[checksums\]"):
        ccbuild.build(recipe, moved / "third", functions=scope["haze"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("refrences = 3", "no key 'refrences'. The nearest is 'references'"),
        ("[subset.A]", "The nearest is 'subsets'"),
        ('references = "many"', "--references must be a whole number"),
        ('assume_neutral = "no"', "true or false"),
        ("pairs_per_mask = 3", "does not apply to photos"),
        ('lights = "nowhere"', "there is nothing at"),
        ("luts = C:\\luts", "not valid TOML"),
        ('[subsets.A]\n[subsets.B]\nedits = ["blur"]', "no edit 'blur'"),
    ],
)
def test_a_mistake_is_named_before_any_work(samples, text, message, tmp_path):
    (tmp_path / "r.toml").write_text(f"photos = '{samples}/photos'\nmasks = '{samples}/masks'\n{text}\n")
    with pytest.raises(ccbuild.InputError, match=rf"r\.toml.*{message}"):
        ccbuild.build(tmp_path / "r.toml", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["r.toml"]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: path.stem)
def test_an_example_recipe_builds_from_stand_ins(recipe, project):
    scenes, scene_masks = write_sample_scenes(project / "lit", 1, size=(160, 120), directions=["SE"])
    recipe = Path(shutil.copy(recipe, project / "lit"))
    table = read_recipe(recipe)[0]
    shutil.copytree(
        project / "photos" if "photos" in table else scenes, table.get("photos") or table["scenes"]
    )
    if table["masks"].suffix:
        table["masks"].parent.mkdir(parents=True)
        write_coco(table["masks"], [1] * 12)
    else:
        shutil.copytree(project / "masks" if "photos" in table else scene_masks, table["masks"])
    assert all(summary.written for summary in ccbuild.build(recipe, project / "out").values())


def write_coco(path, licences):
    names = {
        1: "Attribution License",
        2: "Attribution-NonCommercial-NoDerivs License",
        3: "Attribution-NonCommercial License",
    }
    images = [
        {
            "id": n,
            "file_name": f"room-{n:03}.jpg",
            "width": 640,
            "height": 480,
            "license": licence,
            "flickr_url": f"https://example.org/{n}",
        }
        for n, licence in enumerate(licences)
    ]
    shapes = [
        {"id": n, "image_id": n, "segmentation": [[260, 180, 380, 180, 380, 300, 260, 300]]}
        for n in range(len(licences))
    ]
    known = [
        {"id": number, "name": name, "url": f"https://example.org/l{number}"}
        for number, name in names.items()
    ]
    path.write_text(json.dumps({"images": images, "annotations": shapes, "licenses": known}))


def test_licences_reach_the_pairs_the_card_and_the_exports_and_choose_photos(project):
    write_coco(project / "coco.json", [1] * 6 + [2] * 2 + [3] * 4)
    compose(project, masks=project / "coco.json")
    assert {
        (p["licence"], p["source"])
        for p in lines(project / "dataset/HChecker/pairs.jsonl")
        if p["photo"] == "room-000.jpg"
    } == {("Attribution License", "https://example.org/0")}
    ccbuild.export(project / "dataset", project / "tar", format="webdataset")
    assert b'"licence": "Attribution License"' in (project / "tar/data/train-00000.tar").read_bytes()
    for folder in ("dataset/HChecker", "tar"):
        card = (project / folder / "README.md").read_text()
        assert "2 of its photos may not be republished in altered form" in card
        assert "| CC BY-NC | 4 |" in card
        assert len((project / folder / "attribution.csv").read_text().splitlines()) == 13

    for licences, kept in (("derivatives", 10), ("commercial", 6), ("cc-by-nc,By NC ND", 6)):
        tally = compose(project, masks=project / "coco.json", licences=licences).inputs["photos"]
        assert tally.reasons["licence"] == 12 - kept
    with pytest.raises(ccbuild.InputError, match=r"can choose from: CC BY \(6\)"):
        compose(project, masks=project / "coco.json", licences="mit")


def test_a_recipe_names_the_files_that_gave_the_lights(project):
    (project / "colours").mkdir()
    (project / "colours/room-000.csv").write_text(
        "".join(f"{60 + 5 * n},{70 + 4 * n},{90 + 3 * n}\n" for n in range(24))
    )
    ccbuild.extract_checkers(project / "photos", project / "work", patch_colors=project / "colours")
    compose(project, lights="spectral")
    recipe = project / "dataset/HChecker/recipe.toml"
    assert tomllib.loads(recipe.read_text())["patch_colors"] == "../../colours"
    ccbuild.build(recipe, project / "again")
    assert made(project / "again/HChecker") == made(recipe.parent)


def test_a_csv_file_credits_photos_and_scenes_and_stays_text(project):
    (project / "credits.csv").write_text(
        "Photo;License;Creator\nROOM-001;CC BY-ND 4.0;=cmd()\n*;CC0;\nnone.jpg;CC0;\n"
    )
    summary = compose(project, credits=project / "credits.csv")
    assert "1 rows of credits.csv name no photo" in summary.notes[0]
    rows = list(
        csv.DictReader((project / "dataset/HChecker/attribution.csv").read_text("utf-8-sig").splitlines())
    )
    assert [(row["licence"], row["author"]) for row in rows[:2]] == [("CC0", ""), ("CC BY-ND 4.0", "'=cmd()")]

    scenes, masks = write_sample_scenes(project, 2, size=(160, 120), directions=["SE"])
    (project / "credits.csv").write_text("photo,licence\nstill-000_2500_SE.jpg,CC BY-ND\n*,CC BY\n")
    summary = ccbuild.make_hvidit(
        scenes, project / "lit", masks=masks, credits=project / "credits.csv", licences="derivatives"
    )
    assert summary.inputs["scenes"].reasons["licence"] == 1
    assert {pair["licence"] for pair in lines(project / "lit/HVIDIT/pairs.jsonl")} == {"CC BY"}


@given(
    st.sampled_from(["", "-NC"]),
    st.sampled_from(["", "-ND", "-SA"]),
    st.sampled_from([str.lower, str.upper, str]),
)
def test_every_spelling_of_a_licence_has_one_short_name(commerce, sharing, case):
    short = f"BY{commerce}{sharing}"
    long = (
        short.replace("BY", "Attribution")
        .replace("NC", "NonCommercial")
        .replace("ND", "NoDerivs")
        .replace("SA", "ShareAlike")
    )
    for spelling in (
        f"cc-{short}-4.0",
        f"{long} License",
        f"https://creativecommons.org/licenses/{short}/2.0/",
        short,
    ):
        assert short_name(case(spelling)) == f"CC {short}"
