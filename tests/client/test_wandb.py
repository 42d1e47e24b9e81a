"""`critlab.wandb` does what W&B's own library does, which runs beside it here, offline."""

import io
import json
import pickle
import subprocess
import sys

import imageio.v3 as imageio
import pytest

from critlab import wandb
from tests.code.attempts import Attempts

pytestmark = pytest.mark.slow

SCRIPT = """
import numpy, wandb
run = wandb.init(project="p", config={"lr": 0.1, "net": {"width": 8}})
wandb.define_metric("by/*", step_metric="g")
wandb.define_metric("best", summary="max")
wandb.define_metric("unsynced", step_metric="g", step_sync=False)
steps = []
for values, options in [
    ({"by/x": 0, "train/return": 1}, {}), ({"b": 1}, {"commit": False}), ({"b": 2}, {}), ({}, {}),
    ({"c": 1}, {"step": 10}), ({"c": 2}, {"step": 10}), ({"d": 1}, {}), ({"back": 1}, {"step": 5}),
    ({"f": 1}, {"step": 20, "commit": True}), ({"f": 2}, {"step": 20}), ({"g": 100}, {}),
    ({"by/x": 1, "best": 5}, {}), ({"by/x": 2, "best": 3}, {"commit": False}), ({"g": 200}, {}),
    ({"unsynced": 1}, {}), ({"n": {"x": numpy.float32(1), "y": {"z": 2}}}, {}),
    ({"view": wandb.Image(numpy.full((2, 3, 3), 200, "uint8")), "t": wandb.Table(["a"])}, {}),
]:
    wandb.log(values, **options)
    steps.append(run.step)
Path("model.pt").write_text("weights")
wandb.save("model.pt")
seen = [steps, run.summary["c"], run.summary["best"]["max"], wandb.config.lr, run.config["net"]]
wandb.log({"last": 1}, commit=False)
wandb.finish()
Path("seen.json").write_text(json.dumps([*seen, wandb.run]))
Path("library").write_text(wandb.__file__)
"""


@pytest.fixture(autouse=True)
def _no_key_and_no_reports(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    for name in ("WANDB_API_KEY", "WANDB_MODE", "NETRC"):
        monkeypatch.delenv(name, raising=False)


def rows_of(data):
    """The history in the real library's own file, which is a LevelDB log of its records."""
    from wandb.proto.wandb_internal_pb2 import Record

    at, whole = 7, b""
    while at + 7 <= len(data):
        length, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        whole, at = whole + data[at + 7 : at + 7 + length], at + 7 + length
        at += -at % 32768 if -at % 32768 < 7 else 0
        if kind in (1, 4):
            items, whole = Record.FromString(whole).history.item, b""
            yield {".".join(x.nested_key) or x.key: json.loads(x.value_json) for x in items}


def test_ours_alone_and_ours_beside_the_real_one_agree_with_it(tmp_path, monkeypatch):
    alone = Attempts(tmp_path, SCRIPT).run()
    monkeypatch.setenv("WANDB_MODE", "offline")
    beside = Attempts(tmp_path, SCRIPT).run()
    assert (alone.error, beside.error) == (None, None)
    assert b"critlab" in alone.files["library"].rpartition(b"/wandb/")[0][-7:]
    assert b"site-packages/wandb/" in beside.files["library"]
    assert alone.files["seen.json"] == beside.files["seen.json"]

    (history,) = [data for name, data in beside.files.items() if name.endswith(".wandb")]
    real = {}
    for row in rows_of(history):
        for name, value in row.items():
            step = row.get("g" if name in ("by/x", "unsynced") else "_step")
            if step is not None and not name.startswith(("_", "view", "t.")) and name != "g":
                real.setdefault(name, {})[step] = value
    assert real["by/x"] == {0: 0, 100: 1, 200: 2}
    for run in (alone, beside):
        assert {name: curve for name, curve in run.curves.items() if name != "g"} == real
        assert imageio.imread(io.BytesIO(run.files["media/view/26.png"])).shape == (2, 3, 3)
        assert run.files["model.pt"] == b"weights"


def test_calls_that_are_not_acted_on_are_accepted_with_one_notice(tmp_path):
    script = """
        import wandb, wandb.sdk.lib.runid
        from wandb.errors import CommError
        from wandb.sdk.wandb_run import Run
        wandb.login()
        with wandb.init(id=wandb.util.generate_id(), settings=wandb.Settings(silent=True)) as run:
            assert isinstance(run, Run) and issubclass(CommError, Exception)
            wandb.watch(object()), run.log_code("."), run.alert(title="a", text="b")
            artifact = wandb.Artifact("model", type="model")
            artifact.add_file("main.py"), run.log_artifact(artifact).wait()
            run.summary["note"] = "fine"
            run.log({"global_step": 500, "eval/mean_reward": 3, "h": wandb.Histogram([1])})
    """
    run = Attempts(tmp_path, script).run()
    assert (run.outcome, run.curves["eval/return"]) == ("succeeded", {500: 3})
    assert len([text for text in run.notices if "critlab.wandb" in text]) == 1
    (summary,) = {data for name, data in run.files.items() if name.endswith("wandb-summary.json")}
    assert json.loads(summary)["note"] == "fine"


def test_steps_that_only_count_calls_are_pointed_out(tmp_path):
    script = "import wandb\nwandb.init()\nfor x in (5, 6): wandb.log({'eval': {'return': x}})"
    run = Attempts(tmp_path, script).run()
    assert run.curves == {"eval/return": {0: 5, 1: 6}}
    assert any("count calls" in text for text in run.notices)


@pytest.fixture
def outside(service, monkeypatch):
    monkeypatch.setenv("CRITLAB_URL", service.url)
    yield service
    wandb.finish()


def test_a_script_of_one_s_own_becomes_an_outside_run(outside, tmp_path):
    from torch.utils.tensorboard import SummaryWriter

    run = wandb.init(project="by hand", group="Mine", sync_tensorboard=True, tags=["a"])
    wandb.config.update({"env_id": "Task", "seed": 4, "net": {"width": 8}})
    with SummaryWriter(tmp_path / "events") as writer:
        writer.add_scalar("loss", 0.5, 30)
    wandb.log({"eval/return": 1}, step=10)
    pickle.loads(pickle.dumps(run)).log({"eval/return": 2}, step=20)
    (tmp_path / run.dir / "model.pt").write_text("weights")
    wandb.finish(exit_code=1)
    (found,) = outside.client.runs(study="by hand")
    labels = [found[key] for key in ("method", "env", "seed", "spec", "tags", "status")]
    assert labels == ["Mine", "Task", 4, {"net.width": 8}, ["a"], "failed"]
    assert outside.curves(found) == {"loss": {30: 0.5}, "eval/return": {10: 1, 20: 2}}
    assert outside.client.files(found) == [{"path": "model.pt", "bytes": 7}]
    with pytest.raises(wandb.Error, match="init"):
        wandb.log({"a": 1})


def test_only_the_run_of_the_same_id_is_resumed(outside):
    for key, value in [("one", 1), ("one", 2), ("two", 3)]:
        with wandb.init(project="resumed by id", id=key, resume="allow") as run:
            run.log({"a": value})
            assert run.resumed == (value == 2)
    curves = [outside.curves(run)["a"] for run in outside.client.runs(study="resumed by id")]
    assert curves == [{0: 1, 1: 2}, {0: 3}]


@pytest.mark.parametrize(("status", "outcome"), [(None, "succeeded"), (1, "failed")])
def test_a_script_that_never_calls_finish_ends_as_its_process_does(service, status, outcome):
    script = (
        "import sys, critlab.wandb as wandb\n"
        "def main():\n"
        f"    wandb.init(project='never {status}').log({{'a': 1}}, commit=False)\n"
        f"    return {status}\n"
        "sys.exit(main())"
    )
    subprocess.run([sys.executable, "-c", script], env=service.env)
    (run,) = service.client.runs(study=f"never {status}")
    assert (run["status"], service.curves(run)) == (outcome, {"a": {0: 1}})


@pytest.mark.parametrize("absent", ["yaml", "ruamel.yaml"])
def test_a_config_can_be_the_path_of_a_yaml_file(tmp_path, monkeypatch, absent):
    monkeypatch.setitem(sys.modules, absent, None)
    (tmp_path / "config.yaml").write_text("lr: 0.1\nwidth: {desc: Of a layer, value: 8}\n")
    with wandb.init(config="config.yaml", mode="disabled") as run:
        assert run.config == {"lr": 0.1, "width": 8}
