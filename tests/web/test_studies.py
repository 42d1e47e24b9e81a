"""A study's page: its answer, and its exports."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers import add_group, add_run
from tests.web.helpers import (
    button,
    downloaded,
    field,
    link,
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


def test_the_objective_is_looked_past_and_then_changed(team, page):
    for method, cost in {"ace": 50, "bee": 30, "cat": 10}.items():
        for seed in range(4):
            add_run(
                team.http, "costs", method, [0, cost + seed], seed, more={"cost": [99, cost + seed]}
            )
    page.goto(f"{team.home}#/studies/costs")
    expect(page.locator("#ranking .leader")).to_have_text("ace")
    expect(page.locator("#ranking .leader")).to_be_in_viewport()
    page.get_by_label("Metric").select_option("cost")
    expect(page.locator("#verdicts")).to_contain_text("which was not the study's question")
    page.get_by_label("Goal").select_option("minimize")
    expect(page.locator("#ranking .leader")).to_have_text("cat")
    button(page, "Change the objective").click()
    field(page, "by").select_option("steps_to")
    field(page, "threshold").fill("20")
    button(page, "Save").click()
    expect(page.locator("#question")).to_contain_text("the steps to 20 of cost")
    expect(page.locator("#history")).to_contain_text("changed after the study had scores")
    asked = {"metric": "cost", "goal": "minimize", "score": "steps_to", "threshold": 20}
    assert team.client.study("costs")["objective"] == asked


def test_every_point_is_exported_whichever_metric_was_chosen(team, page):
    add_run(team.http, "losses", "X", [1, 2], more={"loss": [3, 4]})
    page.goto(f"{team.home}#/studies/losses")
    for metric in ("loss", "eval/return"):
        page.get_by_label("Metric").select_option(metric)
    page.get_by_text("Export").click()
    rows = downloaded(page, page.get_by_text("Every point")).path().read_text()
    assert (rows.count(",eval/return,"), rows.count(",loss,")) == (2, 2)


def test_a_deleted_run_and_a_kept_one_are_excluded_with_a_reason(team, page):
    add_group(team.http, "nodes", "X", [10, 11, 12])
    *_, kept, deleted = add_group(team.http, "nodes", "X-MC", [20, 21, 22, -30, -40])
    team.client.delete(deleted)
    page.goto(f"{team.home}#/runs/{kept}")
    button(page, "Exclude from the scores").click()
    field(page, "reason").fill("<b>node 7</b>")
    button(page, "Exclude").click()
    expect(page.locator("#exclusion")).to_contain_text("Excluded from every score: <b>node 7</b>")
    page.goto(f"{team.home}#/studies/nodes")
    expect(page.locator(".answer")).to_contain_text("each scored where it stood")
    button(page, "Exclude").click()
    field(page, "reason").fill("the same node")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("X-MC is better than X")
    expect(page.locator("#verdicts")).to_contain_text("seed 4 is excluded (the same node)")
