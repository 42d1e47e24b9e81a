"""One critlab for a lab: behind the manual's nginx block, with several people."""

import re

import pytest
from playwright.sync_api import expect

from critlab import Client
from tests.helpers import add_group, add_run, get, post, quick
from tests.servers import Lab
from tests.web.helpers import (
    HOST,
    OTHER_HOST,
    button,
    downloaded,
    fill,
    from_menu,
    link,
    opened_id,
    plot,
    problem,
    sign_in,
)

CHANGING = re.compile("Submit|Import|More|Cancel|Retry|Edit|Archive|Delete")


def offered(page):
    return page.locator("main :is(a, button, summary):visible").filter(has_text=CHANGING)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_it_works_by_a_name_under_a_path_and_forged_requests_are_refused(team, page, scheme):
    page.refusals = ["401", "403", "ERR_BLOCKED_BY_ORB"]
    home = f"{scheme}://{HOST}:{team.ports[scheme]}/lab/rl/"
    add_group(team.http, f"over {scheme}", "TD3", [1, 2])
    page.goto(home)
    page.get_by_label("Token").fill("wrong")
    button(page, "Sign in").click()
    expect(problem(page, "token")).to_contain_text("wrong")
    sign_in(page, team.tokens["admin"])
    (cookie,) = page.context.cookies()
    marks = (cookie["path"], cookie["httpOnly"], cookie["secure"])
    assert marks == ("/lab/rl/api/v1", True, scheme == "https")
    link(page, f"over {scheme}").click()
    plot(page, "curves", "p.data.length")
    page.get_by_text("Export").click()
    points = downloaded(page, page.get_by_text("Every point"))
    assert len(points.path().read_text().splitlines()) == 5
    page.goto(f"{home}#/submit?kind=run")
    button(page, "Submit run").click()
    run = opened_id(page, "runs")

    # The first of these sites is only another port, so the browser sends the cookie.
    cancel = f"{home}api/v1/runs/{run}/cancel"
    for host in (HOST, OTHER_HOST):
        page.goto(f"http://{host}:{team.ports['other']}/")
        page.evaluate(
            """url => fetch(url, {method: "POST", mode: "no-cors", credentials: "include"})
                .catch(() => {})""",
            cancel,
        )
        page.set_content(f'<form method="post" action="{cancel}"><button>Go</button></form>')
        with page.expect_response(cancel) as forged:
            button(page, "Go").click()
        assert forged.value.status == 403
        page.wait_for_url(cancel)
    page.refusals += ["CORS policy", "ERR_FAILED"]
    page.goto(f"http://{HOST}:{team.ports['other']}/")
    as_the_page = """url => fetch(url, {method: "POST", credentials: "include",
        headers: {"X-Requested-With": "critlab"}}).then(() => "sent", () => "stopped")"""
    assert page.evaluate(as_the_page, cancel) == "stopped"
    assert team.client.run(run)["status"] == "queued"

    page.goto(f"{home}docs")
    expect(button(page, "Authorize")).to_be_visible()
    page.get_by_text("Cancel Run", exact=True).click()
    button(page, "Try it out").click()
    page.get_by_placeholder("run", exact=True).fill(run)
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"cancelled"')


def test_signing_out_ends_the_session_and_two_services_keep_their_own(team, page, tmp_path):
    page.refusals = ["401"]
    with Lab(tmp_path, token="another", read_token="reads") as other:
        other.serve()
        page.goto(team.url)
        sign_in(page, team.tokens["first"])
        cookies = page.context.cookies()
        page.goto(other.url)
        sign_in(page, "reads")
        for path, text in {"studies": "No studies", "runs": "No runs", "submit": "only"}.items():
            page.goto(f"{other.url}/#/{path}")
            expect(page.locator("main")).to_contain_text(text)
            expect(page.locator("a[href*=submit], form, button:text('Import')")).to_have_count(0)

        page.goto(f"{team.url}/api/v1/runs")
        expect(page.locator("body")).to_contain_text("items")
        page.goto(team.url)
        button(page, "Sign out").click()
        expect(button(page, "Sign in")).to_be_visible()
        page.go_back()
        expect(page.locator("body")).to_contain_text("token is missing")
        page.goto(other.url)
        expect(page.locator("nav")).to_contain_text("read-only")
    page.refusals.append("net::ERR_")  # the other service is gone
    page.context.add_cookies(cookies)
    assert page.request.post(f"{team.url}/api/v1/runs", data=quick()).status == 401


def test_the_admin_makes_a_token_and_revokes_it(team, page, new_page):
    page.goto(team.home)
    sign_in(page, team.tokens["admin"])
    link(page, "Tokens").click()
    fill(page, name="a guest/2")
    button(page, "Make a token").click()
    guest = new_page()
    guest.refusals = ["401"]
    guest.goto(team.home)
    sign_in(guest, page.locator(".secret").inner_text())
    expect(guest.locator("nav")).to_contain_text("a guest/2")
    expect(link(guest, "Tokens")).to_have_count(0)
    page.get_by_label("Revoke a guest/2").click()
    expect(button(guest, "Sign in")).to_be_visible()


def test_only_its_owner_is_offered_changes_and_keeps_things_in_order(team, page):
    for name in ("first", "second"):
        with Client(team.url, team.tokens[name]) as client:
            spec = {"name": f"owned by {name}", "methods": "TD3", "envs": "Ant-v5", "seeds": 1}
            client.submit(spec)
    command = {"command": "python x.py", "env": "x", "total_steps": 9}
    with_code = post(team.http, "runs", command)["id"]
    page.goto(f"{team.home}#/studies?search=owned")
    sign_in(page, team.tokens["first"])
    link(page, "owned by second").click()
    expect(page.locator("#about")).to_contain_text("By second")
    expect(offered(page)).to_have_count(0)
    page.locator(".seed").click()
    expect(page.locator(".tiles")).to_contain_text("Ownersecond")
    expect(offered(page)).to_have_count(0)
    page.goto(f"{team.home}#/runs/{with_code}")
    expect(page.locator("#code")).to_contain_text("python x.py")
    expect(offered(page)).to_have_count(0)

    page.goto(f"{team.home}#/studies?search=owned")
    page.get_by_label("Only mine").check()
    expect(page.locator("tbody tr")).to_contain_text(["owned by first"])
    expect(page.locator("tbody tr")).to_have_count(1)
    page.goto(f"{team.home}#/studies/owned by first")
    from_menu(page, "More", "Edit name")
    fill(page, name="owned by second", notes="<b>Why</b>\nand how", tags="a; b c", priority=100)
    page.refusals = ["403", "409"]
    button(page, "Save").click()
    expect(page.locator("dialog").get_by_role("alert")).to_be_visible()
    fill(page, name="owned and renamed")
    button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("owned and renamed")
    expect(page.locator("#about .tag")).to_have_text(["a", "b c"])
    expect(page.locator(".markdown")).to_have_text("<b>Why</b>\nand how")
    from_menu(page, "More", "Archive")
    expect(page.locator("#about")).to_contain_text("archived")

    page.locator(".seed").click()
    expect(page.locator(".tiles")).to_contain_text("Priority100")
    button(page, "Edit").click()
    fill(page, name="The one", priority="")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("The one")
    assert team.client.run(opened_id(page, "runs"))["priority"] == 0
    page.goto(f"{team.home}#/studies?search=owned&owner=first")
    expect(page.locator("main")).to_contain_text("No study matches")
    page.get_by_label("Archived").select_option("true")
    expect(link(page, "owned and renamed")).to_be_visible()


def test_a_long_list_is_sorted_as_a_whole_and_its_page_is_in_the_address(team, page):
    best = add_run(team.http, "paged", "Oldest", [999])
    post(team.http, "studies", {"name": "paged", "methods": "TD3", "envs": "Ant-v5", "seeds": 120})
    assert best not in [run["id"] for run in get(team.http, "runs", limit=100)["items"]]
    page.goto(f"{team.home}#/runs?study=paged")
    sign_in(page, team.tokens["reader"])
    expect(page.locator("main .warning")).to_have_text([re.compile("No worker.*`.$")])
    button(page, "Next").click()
    page.wait_for_url(re.compile("page=2"))
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(21)
    button(page, "Return").click()
    expect(page.locator("tbody tr").first).to_contain_text("Oldest")
    expect(page.get_by_label("Pages")).to_contain_text("1\N{EN DASH}100 of 121")
