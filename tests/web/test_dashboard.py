import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import (
    AWKWARD,
    QUICK,
    add_group,
    add_run,
    need_a_renderer,
    need_program,
    post,
    quick,
)
from tests.servers import Lab, free_port, listening, until

EIGHT = [
    algo + variant for algo in ("TD3", "SAC") for variant in ("", "-MC", "+updates", "+params")
]


def plot(page, name, expression):
    """A value from a figure, once it is drawn and the value is truthy."""
    element = f"document.querySelector('.plot[data-name={name}]')"
    return until(lambda: page.evaluate(f"(p => p?._fullLayout && ({expression}))({element})"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def downloaded(page, locator):
    with page.expect_download() as download:
        locator.click()
    return download.value


def fill_settings(page, settings):
    page.get_by_text("More settings").click()
    for name, value in settings.items():
        page.locator(f"input[name={name}]").fill(str(value))


def test_a_run_is_submitted_and_its_curve_grows_until_it_is_cancelled(service, page):
    page.refusals = ["422"]
    page.goto(f"{service.url}/#/submit?kind=run")
    page.get_by_label("Task").select_option("lab/Echo-v0")
    fill_settings(page, QUICK | {"total_steps": "1e6", "actor_lr": "-1"})
    button(page, "Submit run").click()
    expect(page.get_by_role("alert")).to_contain_text("actor_lr")
    page.locator("input[name=actor_lr]").fill("3e-4")
    page.keyboard.press("Enter")
    drawn = plot(page, "metrics", "p.data[0]?.x.length")
    plot(page, "metrics", f"p.data[0].x.length > {drawn}")
    expect(page.get_by_text(re.compile("The meta-critic (is|has been)"))).to_be_visible()
    assert service.client.run(page.url.rpartition("/")[2])["spec"]["actor_lr"] == 0.0003
    page.get_by_role("link", name="Workers").click()
    page.get_by_role("row").filter(has_text="lab/Echo-v0").get_by_role("link").first.click()
    button(page, "Cancel").click()
    expect(page.locator(".title .status")).to_have_text("cancelled")
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"Elapsed\d+ (s|min)"))


def test_a_study_goes_from_the_form_to_a_verdict_and_its_exports(service, page, tmp_path):
    page.goto(f"{service.url}/#/submit")
    page.locator("input[name=name]").fill("from the form")
    page.locator("input[name=seeds]").fill("2")
    page.get_by_label("InvertedPendulum-v5").check()
    page.get_by_label("HalfCheetah-v5").uncheck()
    fill_settings(page, QUICK | {"meta_lr": "1e-3; 1e-4"})
    expect(page.get_by_role("status")).to_contain_text("6 runs, 2,400 steps")
    page.locator("input[name=meta_lr]").fill("")
    button(page, "Submit study").click()
    expect(page.locator(".title .status")).to_have_text(["4 succeeded"])
    expect(page.locator("#verdicts")).to_contain_text("2 against 2 seeds")
    plot(page, "influence", "p.data.length")
    assert "TD3-MC" in downloaded(page, page.get_by_label("Save curves as svg")).path().read_text()
    assert (
        downloaded(page, page.get_by_label("Save boxes as png")).path().read_bytes()[1:4] == b"PNG"
    )
    page.get_by_text("Export").click()
    downloaded(page, page.get_by_text("Report (HTML)")).save_as(tmp_path / "report.html")
    point = page.locator(".plot[data-name=boxes] .points path").first
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("seed")
    point.click(force=True)
    expect(page.get_by_role("heading", level=1)).to_contain_text("TD3 on InvertedPendulum-v5, seed")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(6)


def test_a_video_is_recorded_by_a_worker_and_played(service, page):
    need_a_renderer()
    run = service.ended(service.client.submit(quick(env="InvertedPendulum-v5")))
    page.goto(f"{service.url}/#/runs/{run['id']}")
    assert downloaded(page, page.get_by_text("Download best")).suggested_filename.endswith(
        ".safetensors"
    )
    button(page, "Record a video").click()
    assert until(lambda: page.evaluate("document.querySelector('video')?.videoWidth")) == 480


def test_a_failed_run_shows_its_reason_and_its_log(service, page):
    base = QUICK | {"env_kwargs": {"fault": "raise", "at": 50}}
    service.client.submit(
        {"name": "failing", "methods": "TD3", "envs": "lab/Echo-v0", "seeds": 1, "base": base}
    )
    page.goto(f"{service.url}/#/studies/failing")
    expect(page.locator("#progress")).to_contain_text("the gripper fell off")
    page.locator(".seed.failed").click()
    expect(page.get_by_role("alert")).to_contain_text("the gripper fell off")
    expect(page.locator("pre")).to_contain_text("Traceback")


def test_120_runs_keep_their_zoom_and_their_view_in_the_address(service, page):
    generator = np.random.default_rng(0)
    for n in range(120):
        values = generator.normal(1, 3, 50).cumsum().tolist()
        run = add_run(
            service.http, "large", EIGHT[n % 8], values, n // 24, f"E{n // 8 % 3}", end=None
        )
    page.goto(f"{service.url}/#/studies/large")
    expect(page.locator(".seed")).to_have_count(120)
    assert plot(page, "boxes", "p.data.flatMap(t => t.customdata ?? []).length") == 120
    others = (
        "JSON.stringify(p.data.filter(t => t.name != 'SAC').map(t => [t.y, t.line, t.visible]))"
    )
    before = plot(page, "curves", others)
    button(page, "SAC").click()
    plot(page, "curves", "p.data.some(t => !t.visible)")
    assert plot(page, "curves", others) == before

    area = page.locator(".plot[data-name=curves] .nsewdrag").first.bounding_box()
    page.mouse.move(area["x"] + 50, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + 200, area["y"] + 150, steps=5)
    page.mouse.up()
    zoomed = plot(page, "curves", "!p._fullLayout.xaxis.autorange && p._fullLayout.xaxis.range")
    post(service.http, f"runs/{run}/metrics", {"eval/return": {"steps": [9000], "values": [1]}})
    plot(page, "curves", "p.data.some(t => t.x.includes(9000))")
    assert plot(page, "curves", "p._fullLayout.xaxis.range") == zoomed

    page.get_by_label("Single seeds").check()
    page.locator("#curves").get_by_label("Task").select_option("E1")
    page.reload()
    plot(page, "curves", "p.data.length == 8 * 7 && p.data.some(t => !t.visible)")
    page.set_viewport_size({"width": 400, "height": 800})
    until(lambda: page.evaluate("document.documentElement.scrollWidth <= 400"))


def test_what_a_verdict_leaves_out_stands_beside_it_on_the_page_and_in_the_cli(service, page):
    for method in ("X", "X-MC", "Y", "Y-MC"):
        for env in "AB":
            add_group(service.http, "doubted", method, [1, 2], env=env)
    add_run(service.http, "doubted", "X-MC", [0], seed=7, env="A", end="failed")
    said = "Not counted for X-MC: seed 7 failed at step 0."
    page.goto(f"{service.url}/#/studies/doubted")
    expect(page.locator("#verdicts h3")).to_have_text(["Overall", "A", "B"])
    warned = page.locator(".verdicts li", has_text=said)
    expect(warned).to_contain_text(["X-MC against X is inconclusive across 2", "X-MC against X is"])
    expect(page.locator("#verdicts .warning")).to_have_text([f"On A: {said}", said])
    expect(page.locator("#across .warning")).to_have_text([f"On A: {said}"])
    paragraphs = service.cli("compare", "doubted").split("\n\n")
    assert [each[:15] for each in paragraphs if said in each] == [
        "Overall: X-MC a",
        "A: X-MC against",
    ]


def test_runs_are_searched_sorted_picked_and_compared_by_keyboard(service, page):
    for rate, peak in ((0.1, 5), (0.2, 9)):
        add_run(service.http, "picked", "Mine", [peak], config={"lr": rate})
    page.goto(f"{service.url}/#/runs")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("picked mine")
    expect(page.locator("tbody tr")).to_have_count(2)
    button(page, "Return").press("Enter")
    expect(page.locator("tbody td:nth-child(10)")).to_have_text(["5", "9"])
    page.get_by_label("Pick all").press("Space")
    page.get_by_role("link", name="Compare 2 runs").press("Enter")
    expect(page.locator("#differences tbody tr")).to_have_text(
        [re.compile("lr=0.1"), re.compile("lr=0.2")]
    )
    button(page, "Dark").click()
    plot(page, "curves", "p.layout.font.color == '#c9d0d8'")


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
    page.locator("input[name=method]").fill("Theirs")
    page.locator("input[name=env]").fill("Task")
    button(page, "Import").click()
    expect(page.get_by_role("alert")).to_contain_text("--step-interval")
    page.get_by_label("--step-interval").fill("100")
    button(page, "Import").click()
    expect(page.locator("dialog")).to_contain_text("Imported 2 runs")
    expect(page.locator("#scores")).to_contain_text("1.50 ± 0.50")


def test_empty_and_error_states(lab, page):
    page.refusals = ["404", "ERR_CONNECTION", "ERR_EMPTY"]
    server = lab.serve()
    lab.client.delete(add_run(lab.http, "emptied", "m", [1]))
    add_run(lab.http, "one", "m", [1000])
    states = {
        "runs?status=failed": "No run matches",
        "workers": "No worker is running",
        "studies/gone": "no study",
    }
    states |= {
        "studies/emptied": "This study has no runs",
        "studies/one": "A verdict takes two groups",
    }
    for path, text in states.items():
        page.goto(f"{lab.url}/#/{path}")
        expect(page.locator("main")).to_contain_text(text)
    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    lab.serve()
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.fixture
def proxied(tmp_path):
    """A critlab with tokens, at /lab/rl/ of an nginx."""
    nginx, port = need_program("nginx"), free_port()
    with Lab(tmp_path, token="full", read_token="read") as lab:
        lab.serve()
        scratch = "".join(
            f"{each}_temp_path {tmp_path};"
            for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
            f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{port};"
            f"location /lab/rl/ {{ proxy_pass {lab.url}/; }} }} }}"
        )
        lab.start([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"])
        until(lambda: listening(port))
        yield lab, f"http://127.0.0.1:{port}/lab/rl/"


def test_behind_a_proxy_with_a_sign_in_everything_works(proxied, page):
    lab, url = proxied
    add_group(lab.http, "s", "TD3", [1, 2])
    page.goto(url)
    page.get_by_label("Token").fill("read")
    button(page, "Sign in").click()
    page.get_by_role("link", name="s", exact=True).click()
    plot(page, "curves", "p.data.length")
    expect(button(page, "Import runs")).to_have_count(0)
    page.get_by_text("Export").click()
    assert (
        len(downloaded(page, page.get_by_text("Every point")).path().read_text().splitlines()) == 5
    )
    assert [(c["path"], c["httpOnly"]) for c in page.context.cookies()] == [
        ("/lab/rl/api/v1", True)
    ]
    page.get_by_role("link", name="API").click()
    page.get_by_text("List Presets").click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("authors")
