"""The dashboard behind nginx, while the service stops, hangs, or its replies are lost."""

import signal

import pytest
from playwright.sync_api import expect

from tests.helpers import add_group, get, quick
from tests.web.helpers import (
    HOST,
    button,
    field,
    fill,
    from_menu,
    link,
    opened_id,
    plot,
)

pytestmark = pytest.mark.usefixtures("as_admin")


def lose_next_reply(page, pattern):
    """The request reaches the service, and the connection then breaks."""

    def pass_on(route):
        request = route.request
        address = request.url.replace(HOST, "127.0.0.1")
        assert route.fetch(url=address, headers=request.all_headers()).ok
        route.abort("connectionreset")

    page.route(pattern, pass_on, times=1)


def test_while_the_service_is_stopped_one_notice_shows_and_every_action_says_so(team, page):
    add_group(team.http, "stopped", "m", [1, 2])
    link(page, "stopped").click()
    plot(page, "curves", "p.data.length")
    page.keyboard.press("End")
    team.server.stop()
    try:
        expect(page.get_by_role("alert")).to_contain_text(["error 502"])
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        expect(page.locator("#scores")).to_contain_text("1.50")
        from_menu(page, "Export", "Every point")
        expect(page.locator("#failure")).to_contain_text("“Every point (CSV)” failed")
        from_menu(page, "More", "Delete study")
        expect(page.locator("#failure")).to_contain_text("“Delete study” failed")
        button(page, "Sign out").click()
        expect(page.locator("#failure")).to_contain_text("“Sign out” failed")
        from_menu(page, "More", "Edit name")
        expect(page.locator("dialog #outage")).to_be_in_viewport(ratio=1)
        button(page, "Save").click()
        expect(page.locator("form").get_by_role("alert")).to_contain_text("502")
        button(page, "Close").click()
        link(page, "Submit").click()
        expect(page.locator("main")).to_have_text("Loading…")
    finally:
        team.server.start()
        team.wait()
    expect(field(page, "name")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_hung_service_does_not_look_live_and_a_double_click_cancels_once(team, page):
    run = team.client.submit(quick(env="Pendulum-v1"))
    page.goto(f"{team.home}#/runs/{run['id']}")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    expect(button(page, "Cancel")).to_be_visible()
    team.server.send(signal.SIGSTOP)
    try:
        button(page, "Cancel").dblclick()
        expect(button(page, "Cancelling…")).to_be_visible()
        expect(page.locator("#outage")).to_contain_text("does not answer within")
    finally:
        team.server.send(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_have_count(0)
    button(page, "Retry").dblclick(delay=100)
    expect(button(page, "Cancel")).to_be_enabled()
    assert [each.rpartition("/")[2] for each in sent] == ["cancel", "retry"]
    assert team.client.run(run)["status"] == "queued"


def test_a_press_holds_its_button_and_the_one_that_replaces_it_but_no_other(team, page):
    run = team.client.submit(quick(env="Pendulum-v1"))
    page.goto(f"{team.home}#/runs/{run['id']}")
    expect(button(page, "Cancel")).to_be_visible()
    # The half second of a hold never ends, however slow the machine is.
    page.evaluate("""() => {
        const wait = setTimeout;
        window.setTimeout = (then, ms) => ms === 500 || wait(then, ms);
    }""")
    button(page, "Cancel").click()
    expect(button(page, "Retry")).to_be_disabled()
    button(page, "Retry").press("Enter")
    button(page, "Archive").press("Enter")
    expect(button(page, "Take out of the archive")).to_be_disabled()
    page.keyboard.press("Enter")
    page.refusals.append("401")
    button(page, "Sign out").press("Enter")
    expect(page.get_by_label("Token")).to_be_visible()
    stored = team.client.run(run)
    assert (stored["status"], stored["archived"]) == ("cancelled", True)


def test_a_submit_whose_reply_is_lost_happens_once_even_after_a_reload(team, page):
    page.goto(f"{team.home}#/submit?kind=run")
    fill(page, name="only once")
    for _ in range(2):
        lose_next_reply(page, "**/api/v1/runs")
        button(page, "Submit run").click()
        expect(page.get_by_role("alert")).to_contain_text("safe to try again")
        page.reload()
    button(page, "Submit run").click()
    run = opened_id(page, "runs")
    assert [each["id"] for each in get(team.http, "runs", search="only once")["items"]] == [run]


@pytest.mark.parametrize(
    ("pattern", "reply"),
    [
        ("**/api/v1/envs", {"status": 404, "body": "<h1>Not Found</h1>"}),
        ("**/api/v1/session", {"status": 200, "body": "<h1>Join our network</h1>"}),
        ("**/static/form.js", {"status": 502}),
    ],
)
def test_the_form_comes_up_after_a_proxy_has_answered_in_its_place(team, page, pattern, reply):
    page.goto("about:blank")
    page.route(pattern, lambda route: route.fulfill(**reply), times=1)
    with page.expect_response(pattern) as first:
        page.goto(f"{team.home}#/submit")
    assert "json" not in first.value.headers.get("content-type", "")
    expect(field(page, "name")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
