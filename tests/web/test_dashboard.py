"""The dashboard of a single user, with a real worker."""

import re

import imageio_ffmpeg
import numpy as np
from playwright.sync_api import expect

from critlab.api.pages import STATIC
from tests.helpers import AWKWARD, QUICK, add_group, add_run, need_a_renderer, post, quick
from tests.servers import until
from tests.web.helpers import (
    button,
    downloaded,
    field,
    fill,
    fits,
    from_menu,
    link,
    opened_id,
    plot,
    problem,
)

EIGHT = [
    algo + variant for algo in ("TD3", "SAC") for variant in ("", "-MC", "+updates", "+params")
]


def fill_settings(page, settings):
    page.get_by_text("More settings").click()
    fill(page, **settings)


def test_every_module_is_fetched_at_once():
    listed = re.findall(r'"static/(\S+\.js)"', (STATIC / "index.html").read_text())
    own = {str(path.relative_to(STATIC)) for path in STATIC.rglob("*.js")} - {"docs.js"}
    assert set(listed) == {name for name in own if not re.search("plotly|swagger", name)}


def test_a_run_is_submitted_and_its_curve_grows_until_it_is_cancelled(service, page):
    page.goto(f"{service.url}/#/submit?kind=run")
    page.get_by_label("Task").select_option("lab/Echo-v0")
    fill_settings(page, QUICK | {"total_steps": "1e6", "actor_lr": "3e-4"})
    page.keyboard.press("Enter")
    drawn = plot(page, "metrics", "p.data[0]?.x.length")
    plot(page, "metrics", f"p.data[0].x.length > {drawn}")
    expect(page.get_by_text(re.compile("The meta-critic (is|has been)"))).to_be_visible()
    assert service.client.run(opened_id(page, "runs"))["spec"]["actor_lr"] == 0.0003
    page.get_by_role("link", name="Workers").click()
    page.get_by_role("row").filter(has_text="lab/Echo-v0").get_by_role("link").first.click()
    button(page, "Cancel").click()
    expect(page.locator(".title .status")).to_have_text("cancelled")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Elapsed\d+ (s|min)"))
    expect(page.locator("body")).not_to_contain_text(re.compile("Owner|admin|Sign out|Tokens"))

    page.set_viewport_size({"width": 700, "height": 800})
    plot(page, "metrics", "p._fullLayout.width < 700 && p._fullLayout.xaxis.domain[1] == 1")
    drawing = downloaded(page, page.get_by_label("Save metrics as svg")).path().read_text()
    height = plot(page, "metrics", "p.clientHeight")
    assert f'height="{height}"' in drawing[:300]
    picture = downloaded(page, page.get_by_label("Save metrics as png")).path().read_bytes()
    assert picture[1:4] == b"PNG"


def test_a_study_goes_from_the_form_to_a_verdict_and_is_looked_after(service, page):
    page.refusals = ["422", "404"]
    page.goto(f"{service.url}/#/submit")
    fill(page, name="from the form", seeds="0;1")
    page.get_by_label("lab/Echo-v0").check()
    page.get_by_label("HalfCheetah-v5").uncheck()
    fill_settings(page, QUICK | {"meta_lr": "1e-3, 1e-4"})
    expect(page.locator("#preview")).to_contain_text("6 runs, 2,400 steps")
    fill(page, meta_lr="")
    button(page, "Submit study").click()
    study = opened_id(page, "studies")
    status = page.locator(".title .status")
    expect(status).to_have_text(["4 succeeded"])
    expect(page.locator("#verdicts")).to_contain_text("2 against 2 seeds")
    plot(page, "influence", "p.data.length")
    point = page.locator(".plot[data-name=boxes] .points path").first
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("seed")
    point.click(force=True)
    expect(page.get_by_role("heading", level=1)).to_contain_text("TD3 on lab/Echo-v0, seed")
    page.go_back()

    from_menu(page, "More", "Remove an arm")
    page.get_by_label("Remove TD3-MC").click()
    expect(page.locator("dialog tbody tr")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator("summary", has_text="More")).to_be_focused()

    from_menu(page, "More", "Add seeds")
    fill(page, seeds="3", envs="Hoper-v5", methods="TD4")
    expect(problem(page, "methods")).to_contain_text("TD4")
    expect(problem(page, "envs")).to_contain_text("Hopper-v5")
    fill(page, envs="", methods="")
    expect(page.locator("#preview")).to_contain_text(re.compile(r"1 run, 400 steps.*about \d+ s"))
    button(page, "Queue 1 run").click()
    expect(status).to_have_text(["3 succeeded"])

    from_menu(page, "More", "Extend all runs")
    fill(page, total_steps=300)
    button(page, "Extend").click()
    expect(problem(page, "total_steps")).to_contain_text("already has 400 steps")
    fill(page, total_steps=500)
    button(page, "Extend").click()
    expect(page.locator("dialog")).to_contain_text("Extended 3 runs")
    button(page, "Close").click()
    assert [run["step"] for run in service.client.runs(study=service.ended(study))] == [500] * 3

    expect(page.locator("#about")).to_contain_text("B on disk")
    with page.expect_event("dialog") as asked:
        from_menu(page, "More", "Drop checkpoints")
    assert "never be extended" in asked.value.message
    expect(page.locator(".menu", has_text="More")).not_to_contain_text(re.compile("Drop|Extend"))
    assert {run["checkpoint_step"] for run in service.client.runs(study=study)} == {None}

    link(page, "Submit").click()
    expect(field(page, "name")).to_have_value("")
    fill(page, name="reusing", seeds="[0]")
    for ticked in ("lab/Echo-v0", "HalfCheetah-v5", "TD3-MC", "Reuse identical finished runs"):
        page.get_by_label(ticked, exact=True).click()
    fill_settings(page, QUICK | {"total_steps": 500})
    expect(page.locator("#preview")).to_contain_text("1 of them is copied")
    button(page, "Submit study").click()
    page.locator(".seed").click()
    source = page.locator(".tiles div", has_text="Copied from").get_by_role("link").inner_text()
    assert service.client.run(source)["study_id"] == study


def test_the_best_of_a_grid_is_named_and_confirmed(service, page):
    grid = {"grid": {"actor_lr": [1e-5, 1e-3]}, "base": QUICK | {"total_steps": 200}}
    service.client.submit(
        {"name": "a grid", "methods": "TD3", "envs": "lab/Echo-v0", "seeds": 1} | grid
    )
    page.goto(f"{service.url}/#/studies/a grid")
    expect(page.locator(".title .status")).to_have_text(["2 succeeded"])
    expect(page.locator("#searches")).to_contain_text("The best of the 2 arms of TD3 is actor_lr=")
    plot(page, "sweeps", "p.data.length")
    button(page, "Confirm the best on fresh seeds").click()
    expect(page.locator("#preview")).to_contain_text("The best of the")
    page.get_by_role("button", name=re.compile(r"Queue \d+ run")).click()
    expect(page.locator("#searches")).to_contain_text("Its verdicts rest on fresh seeds")


def test_a_video_says_what_it_shows_and_when_the_run_has_trained_on(service, page, tmp_path):
    need_a_renderer()
    run = service.ended(service.client.submit(quick(env="Pendulum-v1", variant="vanilla")))
    page.goto(f"{service.url}/#/runs/{run['id']}")
    policy = downloaded(page, page.get_by_text("Download best"))
    assert policy.suggested_filename.endswith(".safetensors")
    button(page, "Record the final policy").click()
    assert until(lambda: page.evaluate("document.querySelector('video')?.videoWidth")) == 500
    expect(page.locator("figcaption")).to_have_text(re.compile("The final policy, from step 400"))
    expect(page.locator("figcaption .warning")).to_have_count(0)
    video = downloaded(page, page.get_by_text("Download the video"))
    assert video.suggested_filename == f"{run['id']}-final-400.mp4"
    assert imageio_ffmpeg.count_frames_and_secs(str(video.path()))[0] == 100

    button(page, "Extend").click()
    fill(page, total_steps="0.5k")
    page.keyboard.press("Enter")
    expect(page.locator("figcaption .warning")).to_contain_text("is now at step 500")
    expect(page.locator("figcaption")).to_contain_text("from step 400")


def test_a_failed_run_shows_its_reason_and_its_traceback(service, page):
    base = QUICK | {"env_kwargs": {"fault": "raise", "at": 50}}
    service.client.submit(
        {"name": "failing", "methods": "TD3", "envs": "lab/Echo-v0", "seeds": 1, "base": base}
    )
    page.goto(f"{service.url}/#/studies/failing")
    expect(page.locator("#progress")).to_contain_text("the gripper fell off")
    page.locator(".seed.failed").click()
    expect(page.get_by_role("alert")).to_contain_text("the gripper fell off")
    expect(page.get_by_role("alert")).to_contain_text("Traceback")


def test_the_address_holds_the_view_and_the_tab_keeps_the_scroll(service, page, new_page):
    generator = np.random.default_rng(0)
    for n in range(48):
        values = generator.normal(1, 3, 50).cumsum().tolist()
        run = add_run(
            service.http, "large", EIGHT[n % 8], values, n // 16, f"E{n // 8 % 2}", end=None
        )
    page.goto(f"{service.url}/#/studies/large")
    expect(page.locator(".seed")).to_have_count(48)
    assert plot(page, "boxes", "p.data.flatMap(t => t.customdata ?? []).length") == 48
    button(page, "SAC").click()
    page.get_by_label("Band").select_option("minmax")
    page.get_by_label("Baseline").select_option("TD3")
    page.get_by_label("Single seeds").check()
    plot(page, "curves", "p.data.length == 2 * 7 * 5")

    chart = page.locator(".plot[data-name=curves] .nsewdrag").first
    chart.scroll_into_view_if_needed()
    area = chart.bounding_box()
    page.mouse.move(area["x"] + 50, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + 200, area["y"] + 150, steps=5)
    page.mouse.up()
    ranges = "!p.layout.xaxis.autorange && [p.layout.xaxis.range, p.layout.yaxis.range]"
    zoomed = plot(page, "curves", ranges)
    post(service.http, f"runs/{run}/metrics", {"eval/return": {"steps": [9000], "values": [1]}})
    plot(page, "curves", "p.data.some(t => t.x.includes(9000))")
    assert plot(page, "curves", ranges) == zoomed

    colleague = new_page()
    colleague.goto(page.url)
    assert plot(colleague, "curves", ranges) == zoomed
    drawn = "JSON.stringify(p.data.map(t => [t.name, t.y]))"
    assert plot(colleague, "curves", drawn) == plot(page, "curves", drawn)
    expect(colleague.get_by_label("Baseline")).to_have_value("TD3")
    colleague.get_by_label("Log scale").check()
    plot(colleague, "curves", "p.layout.yaxis.type == 'log' && p.layout.xaxis.autorange")
    colleague.close()

    plot(page, "iqm", "p.data.length")
    seed = page.locator(".seed").first
    seed.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    assert top > 1000
    seed.click()
    expect(page.locator(".tiles")).to_be_visible()
    assert page.evaluate("scrollY") == 0
    for come_back in (page.go_back, page.reload):
        come_back()
        plot(page, "iqm", "p.data.length")
        until(lambda: page.evaluate("scrollY") == top)
        assert plot(page, "curves", ranges) == zoomed
    button(page, "Reset zoom").click()
    plot(page, "curves", "p.layout.xaxis.autorange")


def test_a_curve_that_cannot_be_drawn_says_why(service, page):
    add_run(service.http, "negative", "m", [-900, -200])
    page.goto(f"{service.url}/#/studies/negative?log=true")
    expect(page.locator("#curves .warning")).to_contain_text("No value is above zero on Task")
    plot(page, "curves", "p._fullLayout.yaxis.range[0] < -900")
    page.get_by_label("Against").select_option("time")
    expect(page.locator("#curves .warning")).to_contain_text("did not log time/seconds")


def test_runs_are_searched_sorted_picked_and_compared_by_keyboard(service, page):
    runs = [
        add_run(service.http, "picked", "Mine", [peak], config={"lr": rate}, tags=["Ärger-v2"])
        for rate, peak in ((0.1, 5), (0.2, 9), (0.3, 7))
    ]
    page.goto(f"{service.url}/#/runs")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("ärger mine")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(3)
    button(page, "Return").press("Enter")
    expect(rows).to_contain_text(["Mine lr=0.1", "Mine lr=0.3", "Mine lr=0.2"])
    expect(rows.first.locator(".tag")).to_have_text("Ärger-v2")
    page.get_by_label("Pick all").press("Space")
    page.wait_for_url(re.compile("ticked"))
    page.reload()
    expect(link(page, "Compare 3 runs")).to_be_visible()
    service.client.delete(runs[2])
    link(page, "Compare 2 runs").press("Enter")
    expect(page.locator("#differences tbody tr")).to_contain_text(["lr=0.1", "lr=0.2"])
    button(page, "Dark").press("Enter")
    plot(page, "curves", "p.layout.font.color == '#c9d0d8'")
    page.go_back()
    expect(page.locator("tbody :checked")).to_have_count(2)


def test_on_a_phone_every_page_fits_and_a_swipe_over_a_chart_scrolls(service, new_page):
    runs = add_group(service.http, "on a phone", "A-method-with-a-long-name-" * 2, [1234, 5678])
    size = {"width": 390, "height": 800}
    page = new_page(viewport=size, is_mobile=True, has_touch=True, color_scheme="dark")
    page.goto(f"{service.url}/#/runs?study=on+a+phone")
    for text in ("succeeded", "5,678"):
        expect(page.get_by_role("cell", name=text).first).to_be_in_viewport(ratio=1)
    shown = {"studies": "table", "workers": ".card", "submit": "form", f"runs/{runs[0]}": ".tiles"}
    for path, part in (shown | {"studies/on a phone": "#curves"}).items():
        page.goto(f"{service.url}/#/{path}")
        expect(page.locator(part).first).to_be_visible()
        assert fits(page, 390)

    plot(page, "curves", "p.data.length")
    chart = page.locator(".plot[data-name=curves] .nsewdrag")
    chart.scroll_into_view_if_needed()
    area, top = chart.bounding_box(), page.evaluate("scrollY")
    finger = page.context.new_cdp_session(page)
    for kind, down in (("Start", 200), ("Move", 150), ("Move", 100), ("Move", 50), ("End", None)):
        points = [{"x": area["x"] + 99, "y": area["y"] + down}] if down else []
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    until(lambda: page.evaluate("scrollY") > top + 50)
    assert plot(page, "curves", "p.layout.xaxis.autorange")

    link(page, "API").click()
    page.get_by_text("/api/v1/presets").click()
    expect(button(page, "Try it out")).to_be_visible()
    assert fits(page, 390)
    expect(page.locator("html")).to_have_class("dark-mode")
    page.get_by_role("link", name="Back to the dashboard").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Studies")


def test_names_stay_text(service, page):
    for name in AWKWARD:
        add_group(service.http, f"page {AWKWARD[0]}", name, [1, 2], env=AWKWARD[0])
    page.goto(service.url)
    page.get_by_role("link", name=f"page {AWKWARD[0]}").click()
    expect(page.locator(".legend button")).to_have_text(AWKWARD)
    expect(page.locator(".plot[data-name=curves] .annotation-text")).to_have_text(AWKWARD[0])
    expect(page.locator(".plot[data-name=iqm] .ytick")).to_have_text(AWKWARD[::-1])
    plot(page, "curves", "Plotly.Fx.hover(p, [{curveNumber: 0, pointNumber: 1}]) || true")
    expect(page.locator(".hovertext .name")).to_have_text(AWKWARD[0])
    assert page.locator("main b").count() == 0


def test_files_are_uploaded_into_a_study(service, page, tmp_path):
    page.refusals = ["422"]
    add_run(service.http, "uploads", "m", [1])
    for seed in (1, 2):
        (tmp_path / f"seed_{seed}").mkdir()
        np.save(tmp_path / f"seed_{seed}" / "curve.npy", [0, seed])
    page.goto(f"{service.url}/#/studies/uploads")
    button(page, "Import runs").click()
    page.get_by_label("Or a folder").set_input_files(tmp_path)
    button(page, "Import").click()
    expect(page.locator("dialog [aria-invalid]").first).to_be_focused()
    expect(page.locator("dialog")).not_to_contain_text("--")
    fill(page, method="Theirs", env="Task")
    button(page, "Import").click()
    expect(problem(page, "step_interval")).to_contain_text("“Steps between points”")
    fill(page, step_interval=100)
    button(page, "Import").click()
    expect(page.locator("dialog")).to_contain_text("Imported 2 runs")
    expect(page.locator("#scores")).to_contain_text("1.50 ± 0.50")


def test_empty_states(service, page):
    page.refusals = ["404"]
    service.client.delete(add_run(service.http, "emptied", "m", [1]))
    add_run(service.http, "one", "m", [1000])
    states = {
        "runs?search=nothing+like+it": "No run matches",
        "studies/gone": "no study",
        "studies/emptied": "This study has no runs",
        "studies/one": "A verdict takes two arms",
        "tokens": "Only the holder",
        "nowhere": "There is no such page",
    }
    for path, text in states.items():
        page.goto(f"{service.url}/#/{path}")
        expect(page.locator("main")).to_contain_text(text)
