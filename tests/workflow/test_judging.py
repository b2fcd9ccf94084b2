"""From `lowshot judge` through a browser and back into the tables. The verdicts are scripted."""

import csv
import json
import shutil

import pytest
from command import lowshot
from playwright.sync_api import expect, sync_playwright

from lowshot.core.files import read_json
from lowshot.data.images import ImageStore
from lowshot.metavl.judging.judgements import Sample
from lowshot.metavl.judging.page import judge_page

SAMPLE = ["--questions", 3, "--dataset", "vqa", "--model", "metavl", "--shots", 3]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        opened, errors = browser.new_context(offline=True).new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        browser.close()
    assert not errors


def sign(page, name):
    page.fill("#judge", name)
    page.keyboard.press("Enter")


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return path


def test_judgements_reach_the_tables_once_a_cell_is_whole(copy, page, tmp_path):
    run = copy.folder / "results" / "mini"
    assert "3 distinct answers to 3 questions" in lowshot("judge", run, *SAMPLE)
    assert "metavl" not in (run / "judge.html").read_text().lower()
    page.goto((run / "judge.html").as_uri())
    sign(page, "script one")
    page.keyboard.type("yn")
    page.reload()
    expect(page.locator("#place")).to_have_text("Answer 3 of 3; 2 judged.")
    assert page.evaluate("document.getElementById('picture').naturalWidth") > 0
    part = save(page, tmp_path / "part.json")
    assert "for 0 of" in lowshot("judge", "results/mini", "--take", part, cwd=run.parents[1])
    assert "1 distinct answers" in lowshot(
        "judge", run, *SAMPLE, "--only-new", "--page", tmp_path / "new.html"
    )

    page.keyboard.type("y")
    first = save(page, tmp_path / "first.json")
    sign(page, "script two")
    page.keyboard.type("yyy")
    lowshot("judge", run, "--take", first, "--take", save(page, tmp_path / "second.json"))

    rerun = {"tally_judgements", "pick_examples", "table", "figure", "compare", "write_report"}
    assert copy.planned().keys() == rerun
    made = ["tables/metavl_table1.csv", "figures/metavl_figure3.png", "figures/metavl_figure4.png"]
    copy.snakemake(*(f"results/mini/{name}" for name in made))
    with (run / "tables/metavl_table1.csv").open() as file:
        human = {
            (row["Dataset"], row["Model"]): row
            for row in csv.DictReader(file)
            if row["Evaluation"] == "Human"
        }
    assert human["VQA", "MetaVL"]["value"].startswith("83.3")
    assert human["VQA", "MetaVL"]["questions"] == "3"
    assert human["VQA", "Frozen_B"]["note"] == human["GQA", "MetaVL"]["note"] == "not judged"
    assert "67% of pairs agree" in (run / "tables/metavl_table1.md").read_text()
    assert read_json(run / "pick_examples/examples.json")["datasets"]["vqa"]["accepted"]


def test_the_page_keeps_text_as_text_and_work_can_be_mended_and_moved(page, archives, tmp_path):
    markup = "</script><img src=x onerror=alert(1)> {{ 7 * 7 }}"
    card = {"dataset": "d", "image": "1", "question": markup, "references": [markup]}
    cards, images = [card | {"answers": [markup, ""]}], {"d": ImageStore(archives / "coco")}
    (tmp_path / "judge.html").write_text(judge_page(cards, Sample(questions=1, seed=0), images))
    page.goto((tmp_path / "judge.html").as_uri())
    for part in ("question", "references", "answer"):
        expect(page.locator(f"#{part}")).to_have_text(markup)
    sign(page, "script")
    for key in ("y", "ArrowLeft", "n"):
        page.keyboard.press(key)
    saved = save(page, tmp_path / "saved.json")
    (judgement,) = json.loads(saved.read_text())["judgements"]
    assert (judgement["answer"], judgement["right"]) == (markup, False)

    # The page is written again, with the answers in another order.
    cards = [card | {"answers": ["", markup]}]
    (tmp_path / "judge.html").write_text(judge_page(cards, Sample(questions=1, seed=0), images))
    page.reload()
    expect(page.locator("#place")).to_have_text("Answer 1 of 2; 1 judged.")

    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#place")).to_have_text("Answer 1 of 2; 0 judged.")
    page.set_input_files("#file", saved)
    expect(page.locator("#place")).to_have_text("Answer 1 of 2; 1 judged.")
