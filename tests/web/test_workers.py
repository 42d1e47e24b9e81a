"""A cluster's token, and its workers, as the admin sees them behind a proxy."""

import contextlib

from playwright.sync_api import expect

from critlab.protocol import Launcher
from critlab.worker.remote import HttpCoordinator
from tests.helpers import post
from tests.web.helpers import button, field, fill, link
from tests.worker.helpers import Worker

METRICS = ("/metrics", "/api/v1/metrics")


def test_a_workers_token_is_copied_by_keyboard_used_and_revoked_whatever_its_name(
    team, page, as_admin
):
    link(page, "Tokens").click()
    fill(page, name="a//b")
    field(page, "rights").select_option("worker")
    button(page, "Make a token").click()
    token = page.locator(".secret").inner_text()
    button(page, "Make a token").focus()
    page.keyboard.press("Tab")
    assert page.evaluate("String(getSelection())") == token
    expect(page.get_by_role("row").filter(has_text="a//b")).to_contain_text("Only train runs")
    run = post(team.http, "runs", {"algo": "td3", "env": "Pendulum-v1"})["id"]
    notes = Launcher(runs={run: "Slurm job 4711 is pending: Priority."}, otherwise="")
    with contextlib.closing(HttpCoordinator(team.url, token)) as coordinator:
        workers = [
            Worker(coordinator, "login-slurm-1", host="login", slots=20, launcher=notes),
            Worker(coordinator, "node-job4710-2", host="node", job="4710"),
        ]
        link(page, "Workers").click()
        expect(page.get_by_text("asks Slurm for up to 20 jobs")).to_be_visible()
        expect(page.get_by_text("Slurm job 4710 · 1 slot")).to_be_visible()
        workers[0].announce()
        page.goto(f"{team.home}#/runs/{run}")
        expect(page.get_by_text("Slurm job 4711 is pending: Priority.")).to_be_visible()
        for worker in workers:
            worker.announce(stopped=True)
    team.client.delete(run)
    link(page, "Tokens").click()
    page.get_by_label("Revoke a//b").click()
    expect(page.get_by_label("Revoke a//b")).to_have_count(0)
    assert "a//b" not in [each["name"] for each in team.client.tokens()]


def test_the_described_route_of_metrics_opens_with_a_browsers_session(team, page, as_admin):
    expect(link(page, "Tokens")).to_be_visible()
    (path,) = [each for each in team.http.get("openapi.json").json()["paths"] if each in METRICS]
    assert "critlab_workers" in page.evaluate(f"fetch('.{path}').then((reply) => reply.text())")
