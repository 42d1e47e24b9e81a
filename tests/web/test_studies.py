"""A study's page: its answer, and its exports."""

import re

import pytest
from playwright.sync_api import expect

from tests.helpers import add_group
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
