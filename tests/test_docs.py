import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from typer.main import get_command

from critlab import Client, StudySpec
from critlab.cli import app
from critlab.settings import Settings
from critlab.spec import FIELDS
from critlab.spec.files import parse_spec
from critlab.spec_text import read_flag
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
    points = (ROOT / f"examples/results/{study}.csv").read_bytes()
    api.post("imports", data={"study": "s"}, files={"files": ("points.csv", points)})


def verdicts_of(summary):
    return [each["verdict"] for each in summary["comparisons"] + summary["overall"]]


def test_the_kept_points_give_the_published_verdicts_on_the_papers_figures(api):
    import_kept_points(api, "figures-1-to-4")
    summary = api.get("studies/s/summary?score=auc").json()
    assert verdicts_of(summary).count("inconclusive") == 14
    worse = [each for each in summary["comparisons"] if each["verdict"] == "worse"]
    assert [(each["method"], each["env"]) for each in worse] == [("PPO-LIRPG", "Reacher-v5")]
    assert summary["overall"][-1]["text"].startswith("PPO-LIRPG is worse than PPO")


def test_the_kept_points_give_the_published_steps(api):
    import_kept_points(api, "figures-1-to-4")
    thresholds = {"InvertedPendulum-v5": 950, "InvertedDoublePendulum-v5": 9100, "Reacher-v5": -6}
    rows = defaultdict(str)
    for env, threshold in thresholds.items():
        view = {"format": "markdown", "score": "steps_to", "threshold": threshold, "env": env}
        text = api.get("studies/s/export", params=view).text
        assert text.count("is inconclusive: the difference") == 4
        for method, steps in re.findall(r"\| (\S+) \(to step.* ([\d,]+)\.00 ± \S+ \|$", text, re.M):
            rows[method] += f" {steps}{'*' if f'of 5 {method} seeds' in text else ''} |"
    assert [f"\n| {method} |{cells}\n" in MANUAL for method, cells in rows.items()] == [True] * 8


@pytest.mark.parametrize("score", ["final_mean", "mean_of_max"])
def test_the_kept_points_of_the_harder_tasks_decide_nothing(api, score):
    import_kept_points(api, "the-paper-shortened")
    summary = api.get(f"studies/s/summary?score={score}").json()
    assert verdicts_of(summary) == ["inconclusive"] * 16


@pytest.mark.parametrize(
    ("study", "score", "said"),
    [
        ("settle-it", "final_mean", "inconclusive: the difference is 95.15 (95% interval -220."),
        ("closest-pair", "auc", "the difference is 117.70"),
    ],
)
def test_the_kept_points_give_the_published_difference(api, study, score, said):
    import_kept_points(api, study)
    (comparison,) = api.get(f"studies/s/summary?score={score}").json()["comparisons"]
    assert said in comparison["text"]


def test_the_kept_points_give_the_published_line_on_torcs(api):
    import_kept_points(api, "torcs-short")
    text = api.get("studies/s/export?format=markdown").text
    assert "SAC-MC against SAC is inconclusive" in text
    assert re.findall(r"([\d,.]+) ± \S+ \|$", text, re.M) == ["264,460.76", "246,289.88"]


def test_the_kept_points_give_the_published_line_on_ddpgs_gap(api):
    import_kept_points(api, "ddpg-gap")
    text = api.get("studies/s/export?format=markdown&baseline=DDPG").text
    assert "DDPG (SB3) against DDPG is inconclusive" in text
    assert "| DDPG (SB3) | 5 | 2,184.85 ± 937.87 |" in text  # each mean peaks at the last step
    assert "| DDPG | 5 | 2,799.34 ± 1,520.20 |" in text


def test_the_import_example_runs(service, tmp_path):
    assert "300.25 ± 9.75" in run_on(service, ["bash", "-ec", *blocks("import.md", "sh")], tmp_path)
