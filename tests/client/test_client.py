import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from critlab import AccessDenied, Client, Conflict, InvalidInput, NotFound, Unavailable
from critlab.client import progress
from tests.helpers import AWKWARD, quick
from tests.servers import Lab, free_port, until

RUN = {"study": "logged", "method": "Mine", "env": "Task"}


def test_errors_carry_the_servers_message(service):
    client = service.client
    with pytest.raises(InvalidInput, match="Did you mean 'Hopper-v5'") as raised:
        client.submit(quick(env="Hoper-v5"))
    assert raised.value.problems[0].field == "env"
    with pytest.raises(NotFound, match="no run or study"):
        client.cancel("nothing")
    with client.start_run(**RUN) as run, pytest.raises(Conflict, match="trained outside critlab"):
        client.retry(run.id)
    with (
        Client(f"http://127.0.0.1:{free_port()}") as absent,
        pytest.raises(Unavailable, match="critlab up"),
    ):
        absent.runs()


@pytest.mark.parametrize("name", [*AWKWARD, "..", "a/summary", "a/b/"])
def test_a_study_is_found_by_any_name(service, name):
    with service.client.start_run(**RUN | {"study": name}) as run:
        run.log({"eval/return": 1}, step=0)
    assert service.client.study(name)["run_ids"] == [run.id]
    assert service.client.summary(name)["rows"][0]["max_of_mean"] == 1
    service.client.delete(name)


def test_logging_takes_any_scalar_and_skips_the_rest(service, caplog):
    config = {"lr": np.float32(0.5), "layers": (64, 64), "on": True}
    with service.client.start_run(**RUN, config=config, seed=np.int64(3)) as run:
        values = {"a": np.float32(1), "b": torch.ones(1, requires_grad=True) * 2, "c": np.nan}
        run.log(
            values | {"text": "x", "vector": torch.ones(2), "": 1, "none": None}, step=np.int64(5)
        )
        run.log({"a": 9}, step=-1)
    found = service.client.metrics(run.id)
    assert found == {
        name: {"steps": [5], "values": [v]} for name, v in {"a": 1, "b": 2, "c": None}.items()
    }
    assert len(caplog.records) == 5
    stored = service.client.run(run.id)
    assert (stored["status"], stored["seed"], stored["spec"]) == (
        "succeeded",
        3,
        {"lr": 0.5, "layers": "(64, 64)", "on": True},
    )


def test_an_exception_marks_the_run_failed(service):
    with pytest.raises(ZeroDivisionError), service.client.start_run(**RUN) as run:
        run.log({"a": 1 / 0}, 0)
    found = service.client.run(run.id)
    assert (found["status"], found["error"]) == ("failed", "ZeroDivisionError: division by zero")


def test_logging_rides_out_a_server_that_starts_late_and_restarts(lab):
    with lab.client.start_run(**RUN) as run:
        for part in range(3):
            for step in range(1000 * part, 1000 * part + 1000):
                run.log({"a": step}, step)
            server = lab.serve()
            if part < 2:
                until(lambda: run.id and lab.client.run(run.id)["step"] == step)  # noqa: B023
                server.stop()
    assert lab.client.metrics(run.id)["a"] == {
        "steps": list(range(3000)),
        "values": list(range(3000)),
    }
    assert [each["status"] for each in lab.client.runs()] == ["succeeded"]


def test_a_script_that_vanishes_does_not_stay_running_and_a_token_is_needed(tmp_path):
    with Lab(tmp_path, lease_seconds=2, token="secret") as lab:
        lab.serve()
        with Client(lab.url, "wrong") as stranger, pytest.raises(AccessDenied):
            stranger.start_run(**RUN)
        script = f"import critlab, time; critlab.Client().start_run(**{RUN}); time.sleep(999)"
        process = lab.start([sys.executable, "-c", script])
        (run,) = until(lab.client.runs)
        process.stop(signal.SIGKILL)
        assert "stopped reporting" in lab.ended(run)["error"]


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("critlab.api.app, critlab.cli, critlab.client", {"torch", "gymnasium", "mujoco"}),
        ("critlab.policy", {"torch", "gymnasium", "httpx", "pydantic", "scipy"}),
    ],
)
def test_light_parts_load_nothing_heavy(modules, absent):
    command = [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    assert not absent & set(subprocess.check_output(command, text=True).split())


def test_progress_in_a_log_file_ends_its_last_line(capsys):
    with progress.display() as live:
        live.update("6 succeeded")
    assert capsys.readouterr().err == "6 succeeded\n"
