import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from critlab import Client, StudySpec
from critlab.cli import app
from critlab.settings import Settings
from critlab.spec import FIELDS
from critlab.spec.files import parse_spec
from critlab.spec_text import read_flag
from tests.helpers import post
from tests.servers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S
    )


@pytest.mark.parametrize(
    "names",
    [
        [f"`{name}`" for name in [*FIELDS, *StudySpec.model_fields]],
        [f"`CRITLAB_{name.upper()}`" for name in Settings.model_fields],
        [f"`critlab {name}" for name in get_command(app).commands],
        [f"`{name}`" for name in dir(Client) if not name.startswith("_")],
    ],
    ids=["fields", "settings", "commands", "client"],
)
def test_everything_is_documented(names):
    assert names
    assert [name for name in names if name not in MANUAL] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text().lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors_of(target), (page, path, anchor)


def test_every_example_that_names_a_task_is_a_whole_spec():
    examples = [read_flag(block, "page") for page in PAGES for block in blocks(page, "yaml")]
    specs = [parse_spec(each) for each in examples if each.keys() & {"env", "envs"}]
    runs = {spec.name: len(spec.runs()) for spec in specs if isinstance(spec, StudySpec)}
    assert runs.items() >= {"first": 6, "learning-rates": 40, "is-it-the-idea": 20}.items()


def run_on(service, command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, env=service.env | {"PATH": path}, cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_clients_examples_run(service, tmp_path):
    printed = run_on(
        service, [sys.executable, "-c", "\n".join(blocks("client.md", "python"))], tmp_path
    )
    assert "2 against 2 seeds" in printed
    assert list(service.client.summary_frame("from-python")["n"]) == [2, 2, 1, 1]
    assert service.client.boxes("from-python").data[0].type == "box"


def import_kept_points(api, study):
    """The published studies are by the peak. An empty run lets that be said before any score."""
    empty = post(api, "runs/external", {"study": "s", "method": "m", "env": "e"})
    assert api.patch("studies/s", json={"objective": {"score": "mean_of_max"}}).is_success
    points = (ROOT / f"examples/results/{study}.csv").read_bytes()
    api.post("imports", data={"study": "s"}, files={"files": ("points.csv", points)})
    api.delete(f"runs/{empty['id']}")


def test_the_kept_points_give_the_published_wide_table_and_overall_verdicts(api):
    import_kept_points(api, "the-paper-shortened")
    table = (ROOT / "examples/results/the-paper-shortened.tex").read_text()
    assert api.get("studies/s/export?format=latex-wide").text == table
    summary = api.get("studies/s/summary").json()
    assert [each["text"] in MANUAL for each in summary["overall"]] == [True] * 4
    assert [each["verdict"] for each in summary["comparisons"]] == ["inconclusive"] * 12


@pytest.mark.parametrize(
    ("study", "verdict"),
    [
        ("settle-it", "TD3-MC against TD3 is inconclusive: the difference is 114.86"),
        ("torcs-short", "SAC-MC against SAC is inconclusive"),
    ],
)
def test_the_kept_points_give_the_published_table(api, study, verdict):
    import_kept_points(api, study)
    table, _, verdicts = api.get("studies/s/export?format=markdown").text.partition("\n\n")
    assert "±" in table
    assert table in MANUAL
    assert verdict in verdicts


def test_the_import_example_runs(service, tmp_path):
    assert "300.25 ± 9.75" in run_on(service, ["bash", "-ec", *blocks("import.md", "sh")], tmp_path)
