"""Forms, on a service with no worker: what they take, what they say, and what they keep."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.helpers import button, field, fill, link, opened_id, problem, sign_in

ASKS = "a question"

# A reader, some texts with a bar between, and what it makes of each.
TYPED = [
    ("several(whole)", "30000|30,000|30 000|30_000|3e4|30k", [30_000]),
    ("several(whole)", "1.000.000|1,000,000|1M", [10**6]),
    ("several(whole)", "64, 128|64;128|[64, 128]", [64, 128]),
    ("several(whole)", "30 000, 50 000", [30_000, 50_000]),
    ("several(whole)", "30.000|64,128|64 128 256", ASKS),
    ("several(real)", "1e-3, 3e-4|1e-3,3e-4|1e-3 3e-4|0,001; 0,0003", [1e-3, 3e-4]),
    ("several(real)", "0,001|.001|1E-3", [1e-3]),
    ("several(real)", "1,5|1,000", ASKS),
    ("seeds", "5", 5),
    ("seeds", "0;1|0 1|0-1|[0, 1]", [0, 1]),
    ("seeds", "[3]", [3]),
    ("space", "1e-5 to 1e-2 log|1e-5..1e-2, log", {"low": 1e-5, "high": 1e-2, "log": True}),
    ("space", "0.9-0.99|0,9 to 0,99", {"low": 0.9, "high": 0.99, "log": False}),
    ("space", "1e-3, 3e-4", [1e-3, 3e-4]),
    ("widths", "400,300|[400, 300]|400 300", [[400, 300]]),
    ("widths", "[64, 64], [256]|64, 64; 256", [[64, 64], [256]]),
    ("words", "a, b (c)|a;b (c),|['a', 'b (c)']", ["a", "b (c)"]),
    ("words", "(draft)|'(draft)'", ["(draft)"]),
    ("words", '[wip], it\'s, "a, b"', ["[wip]", "it's", "a, b"]),
    ("flag", "true, false|True,FALSE|1; no", [True, False]),
    ("flag", "flase", ASKS),
    ("rate", "None, 0.5|none; 0,5", [None, 0.5]),
    ("rate", "O.5", "“O.5” is not a number. Write it like 1000, 1e6 or 3e-4."),
    ("text", 'relu, tanh|relu; "tanh"', ["relu", "tanh"]),
]

READ = """async ([reader, texts]) => {
    const {several, whole, real, seeds, words} = await import("./static/typing.js");
    const {spaceReader, valuesReader} = await import("./static/submit/settings.js");
    const read = {
        "several(whole)": several(whole), "several(real)": several(real), seeds,
        space: spaceReader(several(real)), widths: valuesReader("hidden", {type: "array"}),
        flag: valuesReader("config.x", null, true), rate: valuesReader("config.x", null, 0.1),
        text: valuesReader("config.x", null, "elu"), words,
    }[reader];
    return texts.split("|").map((text) => {
        try { return read(text) }
        catch ({message}) { return message.includes("? Type") ? "a question" : message }
    });
}"""


@pytest.fixture
def form(team, page):
    page.refusals = ["422"]
    page.goto(f"{team.home}#/submit")
    sign_in(page, team.tokens["first"])
    return page


def test_numbers_and_lists_are_taken_as_typed_or_asked_about(form):
    for reader, texts, meant in TYPED:
        assert form.evaluate(READ, [reader, texts]) == [meant] * len(texts.split("|")), texts


def test_all_wrong_fields_show_at_once_and_each_clears_when_corrected(team, form):
    form.get_by_text("More settings").click()
    fill(form, seeds="-1", total_steps="30.000", actor_lr="-1", gamma="2", priority="5000")
    form.get_by_text("More settings").click()
    button(form, "Submit study").click()
    expect(field(form, "name")).to_be_focused()
    expect(problem(form, "name")).to_be_in_viewport()
    said = {"seeds": "seeds", "actor_lr": "greater than 0", "gamma": "1", "priority": "100"}
    for name, text in (said | {"total_steps": "mean 30000 or 30?"}).items():
        expect(problem(form, name)).to_contain_text(text)
    expect(form.locator("form")).not_to_contain_text(re.compile("`|base"))

    right = {"name": "corrected", "seeds": "[3]", "total_steps": "30,000", "gamma": "0,9"}
    for name, value in (right | {"actor_lr": "1e-3, 3e-4", "priority": "5"}).items():
        expect(problem(form, name)).to_be_visible()
        fill(form, **{name: value})
        expect(problem(form, name)).to_have_count(0)
    expect(form.locator("#preview")).to_contain_text("4 runs, 120,000 steps")
    button(form, "Submit study").click()
    runs = team.client.runs(study=opened_id(form, "studies"))
    kept = {(run["seed"], run["priority"], run["spec"]["gamma"], run["owner"]) for run in runs}
    assert kept == {(3, 5, 0.9, "first")}
    link(form, "Runs").last.click()
    expect(form.locator("tbody")).to_contain_text("TD3-MC actor_lr=0.0003")


def test_the_form_asks_for_tuning_and_settling_and_keeps_its_draft(team, form):
    form.refusals.append("401")
    fill(form, name="planned", seeds=2, total_steps=1000)
    form.get_by_label("Tune each method").check()
    form.get_by_label("batch_size", exact=True).and_(form.get_by_role("checkbox")).check()
    form.get_by_label("until it is settled").check()
    fill(form, trials=3, trial_seeds=1, max_seeds=1, margin="2,5e1")
    fill(form, **{"space.actor_lr": "0 to 1e-2 log", "space.batch_size": "64, 128"})
    expect(problem(form, "space.actor_lr")).to_contain_text("cannot reach zero")
    expect(problem(form, "max_seeds")).to_be_visible()
    fill(form, max_seeds=6, **{"space.actor_lr": "1e-5 to 1e-2 log"})
    preview = form.locator("#preview")
    expect(preview).to_contain_text(re.compile("At least 10 runs.* at most 18 runs"))

    link(form, "Workers").click()
    expect(form.locator("main")).to_contain_text("No worker is running")
    form.go_back()
    expect(field(form, "trials")).to_have_value("3")
    form.reload()
    expect(preview).to_contain_text("At least 10 runs")
    preview.click()
    top = form.evaluate("scrollY")
    assert top > 0
    form.context.clear_cookies()
    sign_in(form, team.tokens["first"])
    expect(preview).to_contain_text("At least 10 runs")
    assert form.evaluate("scrollY") == top

    button(form, "Submit study").click()
    spec = team.client.study(opened_id(form, "studies"))["spec"]
    space = {"actor_lr": {"low": 1e-5, "high": 1e-2, "log": True}, "batch_size": [64, 128]}
    assert (spec["tune"]["space"], spec["tune"]["trials"]) == (space, 3)
    assert spec["settle"] == {"max_seeds": 6, "margin": 25}
    expect(form.locator(".title")).to_contain_text("Stage: tuning")
    form.go_back()
    expect(field(form, "name")).to_have_value("planned")
