"""Preview, import and undo, from the command line and in the browser."""

import re

import pytest
from playwright.sync_api import expect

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
