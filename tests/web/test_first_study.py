"""The quick tier's way through every part: the command line, a real worker and a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.helpers import QUICK
from tests.web.helpers import plot


@pytest.mark.quick
def test_a_submitted_study_is_trained_and_its_page_gives_the_verdict(service, page):
    spec = {"name": "all the way", "methods": ["TD3", "TD3-MC"], "envs": ["lab/Echo-v0"]}
    (service.folder / "first.yaml").write_text(json.dumps(spec | {"seeds": 2, "base": QUICK}))
    service.cli("submit", "first.yaml", "--wait")
    study = service.client.study("all the way")
    assert study["counts"] == {"succeeded": 4}
    assert "2 against 2 seeds" in " ".join(service.cli("compare", "all the way").split())

    page.goto(f"{service.url}/#/studies/{study['id']}")
    expect(page.locator("#verdicts")).to_contain_text("2 against 2 seeds")
    plot(page, "curves", "p.data.some(trace => trace.x?.length == 5)")
    page.goto(f"{service.url}/#/runs/{study['run_ids'][0]}")
    expect(page.locator(".title .status")).to_have_text("succeeded")
    plot(page, "metrics", "p.data[0]?.x.length == 5")
