"""Preview, import and undo, from the command line and in the browser."""

import inspect
import re

import pandas
import pytest
from playwright.sync_api import expect
from typer.main import get_command

from critlab import InvalidInput
from critlab.cli import app
from critlab.schemas.outside import LogOptions
from tests.helpers import AWKWARD
from tests.importers.helpers import EVENTS, events, mlflow_run, table, tagged
from tests.web.conftest import browser, new_page, page  # noqa: F401

CURVE = [(1000, 10), (2000, 40)]


@pytest.fixture
def logs(tmp_path):
    files = {
        "sb3/progress.csv": table("time/total_timesteps,eval/mean_reward", CURVE),
        f"sb3/{EVENTS}": events(*tagged("eval/mean_reward", CURVE)),
    }
    for seed in (3, 4):
        files |= mlflow_run(seed, {"eval/return": CURVE}, {"seed": seed})
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return tmp_path


def names(service):
    return [study["name"] for study in service.client.studies()]


def test_on_the_command_line(service, logs):
    command = ["import", logs / "sb3", "--study", "typed", "--method", AWKWARD[4], "--env", "e"]
    shown = " ".join(service.cli(*command, "--preview").split())
    assert (
        f"{AWKWARD[4]} e 0 eval/mean_reward as eval/return time/total_timesteps 1,000 to 2,000"
        in shown
    )
    assert "typed" not in names(service)
    undo = re.search("critlab (undo-import .+)", service.cli(*command))[1].split()
    assert undo[1] in service.cli("imports", "--study", "typed")
    service.cli(*undo)
    assert "typed" not in names(service)


def test_in_the_browser(service, logs, page):  # noqa: F811
    def press(name):
        page.get_by_role("button", name=name, exact=True).first.click()

    def fill():
        press("Import runs")
        for name, value in {"method": AWKWARD[0], "env": "e", "study": "clicked"}.items():
            page.locator(f"dialog input[name={name}]").fill(value)

    dialog = page.locator("dialog")
    page.goto(f"{service.url}/#/studies")
    fill()
    page.get_by_label("Or a folder").set_input_files(logs / "mlruns")
    press("Preview")
    expect(dialog).to_contain_text("Import adds 2 runs")
    expect(dialog).to_contain_text(f"{AWKWARD[0]}e4eval/return as eval/returnstep1,000 to 2,000")
    assert "clicked" not in names(service)
    press("Close")
    fill()
    page.get_by_label("Files", exact=True).set_input_files(list((logs / "sb3").iterdir()))
    press("Import")
    expect(dialog).to_contain_text("Imported 1 run ")
    dialog.get_by_role("row").filter(has_text="clicked").get_by_role("button", name="Undo").click()
    expect(dialog).to_contain_text("Removed 1 run")
    assert "clicked" not in names(service)


def test_the_browser_asks_a_question_and_takes_its_answer(service, tmp_path, page):  # noqa: F811
    page.refusals.append("422")
    rows = [(*point, AWKWARD[0], 1, 1) for point in CURVE]
    rows += [(s, v + 1, "b", 1, 3) for s, v in CURVE]
    (tmp_path / "a.csv").write_text(table("step,gain,who,<i>loss</i>,lr", rows), encoding="utf-8")
    dialog = page.locator("dialog")
    page.goto(f"{service.url}/#/studies")
    page.get_by_role("button", name="Import runs").click()
    page.get_by_label("Files", exact=True).set_input_files(tmp_path / "a.csv")
    for name, value in {"method": "m", "env": "e", "study": "asked"}.items():
        page.locator(f"dialog input[name={name}]").fill(value)
    for label, answer in {"Column of seeds": "who", "Column of the score": "gain"}.items():
        dialog.get_by_role("button", name="Preview").click()
        expect(dialog.get_by_role("alert").first).to_be_visible()
        expect(dialog.get_by_role("alert").filter(has_text=f"“{label}”")).to_have_count(1)
        page.get_by_label(label).fill(answer)
    dialog.get_by_role("button", name="Preview").click()
    expect(dialog.get_by_role("alert").filter(has_text="differ in lr (1, 3)")).to_be_visible()
    page.get_by_label("Columns of settings").fill("lr")
    dialog.get_by_role("button", name="Preview").click()
    expect(dialog).to_contain_text("Import adds 2 runs")
    expect(dialog).to_contain_text("m (lr=3)")
    for option in LogOptions.model_fields:
        expect(dialog.locator(f"[name={option}]")).to_have_count(1)
    expect(dialog).to_contain_text("gainRead as eval/return4")
    expect(dialog).to_contain_text("<i>loss</i>Kept by name")


def test_the_command_line_takes_a_mapping_and_prints_the_account(service, tmp_path):
    rows = [(n, "X", "Y", it, 10 * it + n, it, "ok") for n in (5, 6) for it in (1, 2)]
    (tmp_path / "a.csv").write_text(table("rng,who,where,it,gain,own,note", rows))
    (tmp_path / "model.pt").touch()
    columns = dict(seed="rng", method="who", env="where", step="it", value="gain", train="own")  # noqa: C408
    flags = [f"--{name}-column={column}" for name, column in columns.items()]
    shown = service.cli("import", tmp_path, "--study=told", "--step-scale=5e3", "--preview", *flags)
    shown = " ".join(shown.split())
    assert "X Y 6 gain as eval/return it 5,000 to 10,000" in shown
    assert "Read as train/return: own (4 values)" in shown
    assert re.search(r"plain numbers\): note .* no log\): \S+/model.pt", shown)


def test_the_command_and_the_client_have_every_option(service, tmp_path):
    flags = {each.name for each in get_command(app).commands["import"].params}
    arguments = inspect.signature(service.client.import_files).parameters
    assert {*LogOptions.model_fields} <= flags & {*arguments}
    rows = [(lr, 5, lr, n, 7, lr + n) for lr in (1, 3) for n in (0, 1)]
    (tmp_path / "a.csv").write_text(table("lr,tau,box,episode,length,reward", rows))
    told = ["--settings=lr,tau", "--ignore=box", "--ignore=episode", "--length-column=length"]
    shown = service.cli(
        "import", tmp_path, "--study=x", "--method=m", "--env=e", "--preview", *told
    )
    assert "m (lr=3, tau=5) e 1 reward as train/return the sum of length 7 to 14" in " ".join(
        shown.split()
    )


def test_a_frame_is_imported_and_undone(service):
    client = service.client
    keys = [(m, "Ant-v5", seed) for m in ("mean", *AWKWARD[1:3]) for seed in (0, 1)]
    rows = [
        (*key, step, name, step / 7 + key[2])
        for key in keys
        for name in ("eval/return", "-x")
        for step in (0, 1000)
    ]
    frame = pandas.DataFrame(rows, columns=["method", "env", "seed", "step", "metric", "value"])
    shuffled = frame.sample(frac=1, random_state=0).set_index(["seed", "step"])
    assert len(client.import_frame(shuffled, study="framed", preview=True)["runs"]) == 6
    imported = client.import_frame(shuffled, study="framed")
    stored = client.metrics_frame("framed")
    assert sorted(stored[list(frame)].itertuples(index=False, name=None)) == sorted(rows)
    assert client.import_frame(frame, study="framed")["already_there"] == 6
    again = client.import_frame(stored, study="copied")
    assert (len(again["run_ids"]), again["points"]) == (6, len(rows))
    with pytest.raises(InvalidInput, match="the study's task Ant-v5"):
        client.import_frame(frame.drop(columns="env"), study="framed", env="ant-v5")
    with pytest.raises(InvalidInput, match="has no metric"):
        client.import_frame(frame.drop(columns="metric"), study="framed")
    grid = pandas.concat([frame.assign(lr=lr) for lr in (0.1, 0.3)])
    with pytest.raises(InvalidInput, match="for each lr"):
        client.import_frame(grid, study="framed")
    swept = client.import_frame(grid, study="swept", settings=["lr"])
    copy = client.import_frame(client.metrics_frame("swept"), study="swept again")
    assert [len(client.study(name)["arms"]) for name in ("swept", "swept again")] == [6, 6]
    counted = {"step": [0, 1, 2], "metric": ["eval/return"] * 3, "value": [4, 5, 6]}
    assert client.import_frame(counted, study="x", method="m", env="e", seed=0, preview=True)[
        "runs"
    ]
    for each in (imported, again, swept, copy):
        client.undo_import(each)
    assert not {"framed", "copied"} & {*names(service)}


def test_the_browser_sends_hydras_hidden_settings_with_a_folder(service, tmp_path, page):  # noqa: F811
    for job, lr in enumerate([0.1, 0.3]):
        (tmp_path / f"{job}/.hydra").mkdir(parents=True)
        (tmp_path / f"{job}/.hydra/config.yaml").write_text(f"lr: {lr}")
        (tmp_path / f"{job}/eval.csv").write_text(table("step,eval_return", CURVE))
        (tmp_path / f"{job}/model.pt").write_text("weights")
    dialog = page.locator("dialog")
    page.goto(f"{service.url}/#/studies")
    page.get_by_role("button", name="Import runs").click()
    for name, value in {"method": "m", "env": "e", "study": "hydra"}.items():
        page.locator(f"dialog input[name={name}]").fill(value)
    page.get_by_label("Or a folder").set_input_files(tmp_path)
    page.get_by_label("Columns of settings").fill("lr")
    dialog.get_by_role("button", name="Preview").click()
    for text in ("m (lr=0.1)", "m (lr=0.3)", "it is no log"):
        expect(dialog).to_contain_text(text)
