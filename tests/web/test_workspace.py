"""Finding out why: every metric at once, runs by their settings, media and notes."""

import base64
import re

import pytest
from playwright.sync_api import expect

from tests.helpers import add_run, get, post
from tests.servers import until
from tests.web.helpers import button, field, fits, from_menu, link, opened_id, plot, sign_in

pytestmark = pytest.mark.usefixtures("as_admin")

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
LONG = "a-tag-that-goes-on-and-on-and-never-gives-a-place-to-break-" + "x" * 30


@pytest.fixture(scope="module")
def runs(team):
    found = []
    for method, lr, level in (("X", 1e-3, 0), ("X-MC", 3e-4, 10)):
        for seed in range(3):
            line = [level + 3 * seed + step for step in range(5)]
            more = {f"loss/part{n:02}": line for n in range(60)} | {"system/cpu": line}
            own = {"config": {"lr": lr, "same": 1}, "tags": ["rl", LONG] if level else ["ctrl"]}
            found.append(add_run(team.http, "why", method, line, seed, end=None, more=more, **own))
            for step in (0, 200, 400)[: 2 if level else 3]:
                path = f"runs/{found[-1]}/files/media/view/{step}.gif"
                team.http.put(path, content=PIXEL).raise_for_status()
            post(team.http, f"runs/{found[-1]}/finish", {"status": "succeeded"})
    return found


def panel(page, metric, expression):
    return plot(page, f'"workspace {metric}"', expression)


def point_at(page, metric, x, y):
    """Where a panel draws these values, on the screen."""
    across = f"p._fullLayout.xaxis._offset + p._fullLayout.xaxis.d2p({x})"
    down = f"p._fullLayout.yaxis._offset + p._fullLayout.yaxis.d2p({y})"
    return panel(page, metric, f"(b => [b.x + {across}, b.y + {down}])(p.getBoundingClientRect())")


def test_panels_are_read_only_on_the_screen_and_zoom_together(team, page, runs):
    asked = set()
    page.on("request", lambda r: asked.update(re.findall(r"curve_metric=([^&]+)", r.url)))
    page.goto(f"{team.home}#/studies/why")
    link(page, "Workspace").click()
    expect(page.locator(".section h2")).to_have_text(["eval 1", "loss 60", "system 1"])
    panel(page, "loss/part00", "p.data.length")
    assert 2 <= len(asked) <= 10

    page.mouse.move(*point_at(page, "eval/return", 100, 10))
    page.mouse.down()
    page.mouse.move(*point_at(page, "eval/return", 300, 10), steps=5)
    page.mouse.up()
    assert panel(page, "loss/part00", "Math.abs(p._fullLayout.xaxis.range[0] - 100) < 5")
    button(page, "Reset zoom").click()
    button(page, "X").click()
    assert panel(page, "loss/part01", "p.data.every(t => t.name == 'X-MC')")
    page.get_by_role("heading", name="system").scroll_into_view_if_needed()
    panel(page, "system/cpu", "p.data.length")
    assert len(asked) < 30


def test_a_band_leads_to_its_seeds_and_a_seed_to_its_run(team, page, runs):
    page.goto(f"{team.home}#/studies/why?tab=workspace")
    seeds = page.locator("#seeds a")

    def click(x, y, hovered):
        """Plotly takes a click for what it last found under the mouse, and looks only at times."""

        def is_found():
            page.mouse.move(*point_at(page, "eval/return", x, y), steps=3)
            return panel(page, "eval/return", f"[p._hoverdata?.some(h => {hovered})]")[0]

        until(is_found)
        page.mouse.down()
        page.mouse.up()

    click(150, 16, "h.data.fill")
    expect(seeds).to_have_text(["seed 0", "seed 1", "seed 2"])
    panel(page, "eval/return", "p.data.some(t => t.meta.run)")
    click(200, 18, "h.data.meta.run")
    assert opened_id(page, "runs") == runs[-1]


def test_pins_and_the_filter_are_in_the_address_and_can_be_the_default(team, page, runs, new_page):
    page.goto(f"{team.home}#/studies/why?tab=workspace")
    page.get_by_label("Filter").fill("PART 42")
    button(page, "Pin loss/part42").press("Enter")
    page.get_by_label("Filter").fill("view")
    button(page, "Save as the default").click()
    expect(page.locator("#workspace")).to_contain_text("The study's default view")

    phone = new_page(viewport={"width": 390, "height": 800}, color_scheme="dark")
    phone.refusals = ["401"]
    phone.goto(f"{team.home}#/studies/why?tab=workspace")
    sign_in(phone, team.tokens["reader"])
    expect(phone.locator(".section h2")).to_have_text(["Pinned 1"])
    panel(phone, "loss/part42", "p.data.length")
    assert fits(phone, 390)
    team.http.patch("studies/why", json={"view": None}).raise_for_status()

    # The step that both have reached, and then one that only X has.
    expect(page.locator("#media img")).to_have_count(2)
    expect(page.locator("#media figcaption")).to_have_text(["X seed 0", "X-MC seed 0"])
    page.get_by_label("Step of the media").press("End")
    expect(page.get_by_alt_text("view of X at step 400")).to_be_visible()
    expect(page.locator("#media figcaption").last).to_contain_text("at step 200")


def test_runs_are_listed_by_their_settings(team, page, runs):
    page.goto(f"{team.home}#/runs?study=why")
    rows = page.locator("tbody tr")
    link(page, "rl").first.click()
    expect(rows).to_have_count(3)
    page.get_by_role("searchbox").fill("lr=0.001 same=1")
    expect(rows.filter(has_text="ctrl")).to_have_count(3)

    page.goto(f"{team.home}#/runs?study=why")
    button(page, "Columns").click()
    page.get_by_label("Find a setting").fill("part07")
    page.get_by_label("loss/part07 (highest)").check()
    button(page, "Close").click()
    for _ in range(2):
        page.get_by_role("button", name="loss/part07 (highest)").click()
    expect(rows.first).to_contain_text(runs[-1])
    for run in (runs[0], runs[-1]):
        page.get_by_label(f"Pick {run}").check()
    page.get_by_label("what differs").check()
    expect(rows).to_have_count(2)
    expect(button(page, "lr")).to_be_visible()
    expect(button(page, "same")).to_have_count(0)
    page.set_viewport_size({"width": 390, "height": 800})
    assert fits(page, 390)


def test_notes_are_markdown_and_tags_stay_as_typed(team, page):
    add_run(team.http, "noted", "X", [0, 1])
    team.http.patch("studies/noted", json={"tags": ["(draft)", "a, b"]}).raise_for_status()
    page.goto(f"{team.home}#/studies/noted")
    from_menu(page, "More", "Edit name")
    field(page, "tags").fill(f"{field(page, 'tags').input_value()}, rebuttal (ICML)")
    field(page, "notes").fill("## Why\n- *one* <img src=x onerror=alert(1)>")
    button(page, "Save").click()
    expect(page.locator("#about .tag")).to_have_text(["(draft)", "a, b", "rebuttal (ICML)"])
    expect(page.locator("#about li em")).to_have_text("one")
    expect(page.locator("#about li")).to_contain_text("<img src=x")
    expect(page.locator("summary", has_text="More")).to_be_focused()
    team.client.delete("noted")
    expect(link(page, "See all studies")).to_be_visible()


def test_the_focus_outlasts_a_menus_action_and_is_never_under_the_legend(team, page):
    post(team.http, "studies", {"name": "keys", "methods": ["TD3", "TD3-MC"], "envs": ["Ant-v5"]})
    post(team.http, "studies/keys/cancel")
    page.goto(f"{team.home}#/studies/keys")
    more = page.locator("summary", has_text="More")
    more.press("Enter")
    button(page, "Resume cancelled runs").press("Enter")
    expect(page.locator(".title .status")).to_have_text("10 queued")
    expect(more).to_be_focused()

    page.set_viewport_size({"width": 1000, "height": 400})
    page.get_by_label("Save boxes as png").focus()
    top = "document.activeElement.getBoundingClientRect().top"
    for _ in range(20):
        page.keyboard.press("Shift+Tab")
        legend = page.locator(".legend").bounding_box()
        assert page.evaluate(top) >= legend["y"] + legend["height"] - 1
    team.client.delete("keys")


def test_a_draft_is_not_left_to_the_next_person(team, new_page):
    token = post(team.http, "tokens", {"name": "leaving"})["token"]
    page = new_page()
    page.refusals = ["Failed to load resource"]
    page.goto(f"{team.home}#/submit")
    sign_in(page, token)
    field(page, "name").fill("a secret plan")
    team.http.delete("tokens/leaving").raise_for_status()
    sign_in(page, team.tokens["second"])
    expect(field(page, "name")).to_have_value("")


def test_submit_again_keeps_the_seed_and_the_tags(team, page):
    spec = {"method": "m", "command": "train {seed} {config.on}", "env": "Ant-v5", "seed": 7}
    run = post(team.http, "runs", spec | {"config": {"on": True}, "tags": ["(draft)"]})["id"]
    page.goto(f"{team.home}#/submit?from={run}")
    field(page, "name").fill("again")
    field(page, "config.on").fill("true, FALSE")
    button(page, "Submit study").click()
    made = get(team.http, "runs", study=opened_id(page, "studies"))["items"]
    found = {(each["seed"], each["spec"]["config"]["on"], *each["tags"]) for each in made}
    assert found == {(7, True, "(draft)"), (7, False, "(draft)")}
    team.client.delete("again")
    team.http.delete(f"runs/{run}").raise_for_status()
