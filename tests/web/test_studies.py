"""A study's page: its answer, its exports, its searches, and what is imported into it."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers import add_group, get, post
from tests.web.helpers import (
    button,
    downloaded,
    field,
    fill,
    link,
    lose_next_reply,
    opened_id,
    plot,
)

pytestmark = pytest.mark.usefixtures("as_admin")


def test_the_answer_leads_and_exports_follow_the_view(team, page):
    for env in ("A", "B"):
        add_group(team.http, "last month", "X", [1, 2, 3, 2], env=env)
        add_group(team.http, "this week", "X-MC", [11, 12, 13, 12], env=env)
        add_group(team.http, "this week", "Other", [5, 6, 7, 6], env=env)
    page.goto(f"{team.home}#/studies/this week")
    page.get_by_label("With").select_option("last month")
    answer = page.locator("#verdicts").get_by_text(re.compile("X-MC is better than X")).first
    expect(answer).to_be_in_viewport(ratio=1)

    button(page, "Other").click()
    page.get_by_label("Band").select_option("ci")
    page.set_viewport_size({"width": 1000, "height": 800})
    plot(page, "curves", "!p.data.some(t => t.name == 'Other')")
    drawing = downloaded(page, page.get_by_label("Save curves as svg")).path().read_text()
    assert ("95% confidence" in drawing, ">X<" in drawing, ">Other<" in drawing) == (1, 1, 0)


def test_a_bundle_is_exported_and_imported(team, page, tmp_path):
    add_group(team.http, "bundled", "X", [1, 2])
    page.goto(f"{team.home}#/studies/bundled")
    page.get_by_text("Export").click()
    downloaded(page, page.get_by_text("Bundle for")).save_as(tmp_path / "b.zip")
    team.client.delete("bundled")
    link(page, "Studies").click()
    button(page, "Import runs").click()
    field(page, "files").set_input_files(tmp_path / "b.zip")
    button(page, "Import").click()
    link(page, "Open the study").click()
    expect(page.locator("#scores")).to_contain_text("1.50 ± 0.50")


def test_an_import_is_previewed_and_undone(team, page, tmp_path):
    for name in ("logs/seed_1.csv", "logs/seed_2.csv", "alone.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"step,return\n0,0\n500,{sum(name.encode())}\n")
    button(page, "Import runs").click()
    field(page, "folder").set_input_files(tmp_path / "logs")
    fill(page, study="previewed", method="A", env="Task")
    button(page, "Preview").click()
    expect(page.locator("form tbody tr")).to_contain_text(["0 to 500"] * 2)
    assert team.http.get("studies/previewed").status_code == 404
    button(page, "Close").click()

    button(page, "Import runs").click()
    field(page, "files").set_input_files(tmp_path / "alone.csv")
    fill(page, study="previewed", method="B", env="Task")
    button(page, "Import").click()
    expect(page.locator("dialog")).to_contain_text("Imported 1 run")
    assert [run["method"] for run in team.client.runs(study="previewed")] == ["B"]
    lose_next_reply(page, "**/api/v1/imports/*")
    page.get_by_role("row").filter(has_text="previewed").get_by_text("Undo").click()
    expect(page.locator("#failure")).to_contain_text("“Undo” failed")
    assert team.http.get("studies/previewed").status_code == 404


def test_own_code_is_submitted_again_with_other_settings(team, page):
    own = {"command": "echo {config.pace}", "config": {"pace": 1}, "method": "Echo", "env": "x"}
    page.goto(f"{team.home}#/runs/{post(team.http, 'runs', own)['id']}")
    link(page, "Submit again…").click()
    fill(page, name="again", seeds="[4]", **{"config.pace": "2, 3"})
    expect(page.locator("#preview")).to_contain_text("2 runs")
    button(page, "Submit study").click()
    runs = get(team.http, "runs", study=opened_id(page, "studies"))["items"]
    assert {(run["seed"], run["spec"]["config"]["pace"]) for run in runs} == {(4, 2), (4, 3)}
