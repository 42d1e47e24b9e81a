"""Studies of format 2 with own code and with plans open whole, and go on as they were.

tests/frozen/format-2-planned is the data folder of release 0.2, with what its API answered, and
bundles of the first four studies. Never change it. The command is `curve.py`, whose `spike` raises
a curve's peak and lowers its end.

- `own`: an agent class, and a command with a checkpoint folder;
- `tuned`: DDPG, after three trials;
- `confirmed`: a grid whose best by the peak, spike=200, has had fresh seeds;
- `settled`: Spiky is better than Steady on the peak at the first look, though it ends lower;
- `scored`: the same two, with `score: test/height` and no plan;
- `half settled`: one look is taken, and the second batch is queued;
- `half tuned`: three of eight trials have ended, and two are queued;
- `not begun`: to be settled, with its first batch queued.
"""

import io
import zipfile

import pytest
from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.policy import Policy
from critlab.settings import Settings
from tests.helpers import get
from tests.releases import PLANNED, answers_of, contains, only, stored, upgrade
from tests.servers import Lab

ANSWERS = answers_of(PLANNED)
SCORES = ("env", "label", "n", "final_mean", "final_std", "last_step")
LOOK = ("verdict", "n", "n_baseline", "difference", "interval")


@pytest.fixture
def upgraded(settings):
    upgrade(PLANNED, settings)
    with TestClient(create_app(settings), "http://localhost/api/v1") as client:
        yield client


def test_every_run_point_policy_and_decision_is_kept(upgraded):
    api = upgraded
    assert sum(len(then["runs"]) for then in ANSWERS.values()) == 42
    for name, then in ANSWERS.items():
        assert contains(get(api, f"studies/{name}"), stored(then["study"])), name
        summary = get(api, f"studies/{name}/summary")
        assert only(summary["rows"], SCORES) == only(then["summary"]["rows"], SCORES)
        search = ("trials", "best", "score", "history")
        assert contains(summary["tuning"], only(then["summary"]["tuning"], search))
        if name in ("settled", "half settled"):
            assert only(summary["comparisons"], LOOK) == only(then["summary"]["comparisons"], LOOK)
        for run, kept in then["runs"].items():
            assert contains(get(api, f"runs/{run}"), stored(kept["run"])), (name, run)
            assert get(api, f"runs/{run}/metrics") == kept["metrics"]
            if "action" in kept:
                policy = Policy.from_bytes(api.get(f"runs/{run}/policy?which=final").content)
                assert policy([1, 1, 1]) == pytest.approx(kept["action"], rel=1e-4)
    archive = api.get(f"code/{ANSWERS['own']['study']['spec']['code']}/archive").content
    assert {"agent.py", "curve.py"} <= set(zipfile.ZipFile(io.BytesIO(archive)).namelist())


@pytest.mark.parametrize("name", ["own", "tuned", "confirmed", "settled"])
def test_a_bundle_gives_the_scores_and_the_look_of_its_study(api_on_both, name):
    api, then = api_on_both, ANSWERS[name]["summary"]
    bundle = {"files": (f"{name}.zip", (PLANNED / f"bundles/{name}.zip").read_bytes())}
    imported = api.post("imports", data={"study": name}, files=bundle)
    assert imported.is_success, imported.text
    summary = get(api, f"studies/{name}/summary")
    assert only(summary["rows"], SCORES) == only(then["rows"], SCORES)
    if name == "settled":
        assert only(summary["comparisons"], LOOK) == only(then["comparisons"], LOOK)


@pytest.mark.slow
def test_own_code_resumes_and_unfinished_plans_come_to_their_end(tmp_path):
    upgrade(PLANNED, Settings(data_dir=tmp_path / "data"))
    with Lab(tmp_path, token="the admin", run_code="true") as lab:
        lab.serve("--workers", 2, command="up")
        lab.client.extend("own", 300)
        for name in ("own", "half settled", "half tuned", "not begun"):
            assert list(lab.ended(name)["counts"]) == ["succeeded"]
        for run, kept in ANSWERS["own"]["runs"].items():
            now = lab.client.run(run)
            assert (now["step"], now["attempt"], now["notices"]) == (300, 2, kept["run"]["notices"])
            curve = lab.client.metrics(run)["eval/return"]
            assert curve["steps"] == [0, 100, 200, 300]
            assert curve["values"][:3] == kept["metrics"]["eval/return"]["values"]
        (script,) = (run for run in lab.client.runs(study="own") if run["method"] == "Script")
        assert "began at 300" in lab.http.get(f"runs/{script['id']}/log").text

        (look,) = lab.client.summary("half settled")["comparisons"]
        assert look["n"] > 2
        assert look["score"] > 100  # it still reads each seed's peak
        (search,) = lab.client.summary("half tuned")["tuning"]
        (begun,) = ANSWERS["half tuned"]["summary"]["tuning"]
        assert search["trials"] == 8
        assert contains(search["history"][:3], begun["history"][:3])
        assert [row["n"] for row in lab.client.summary("half tuned")["rows"]] == [2]
