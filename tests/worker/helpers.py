import functools

from critlab import RunSpec
from tests.agents.helpers import train_one
from tests.helpers import quick

# Some seconds of training, however fast the machine.
LONG = quick(total_steps=1500, env_kwargs={"delay": 0.002})


@functools.cache
def undisturbed():
    return train_one(RunSpec(**LONG | {"env_kwargs": {}})).curves


def under_way(lab, spec=LONG):
    """A run that has a checkpoint."""
    return lab.when(lab.client.submit(spec), lambda run: run["checkpoint_step"])


def assert_whole(lab, run, attempts):
    run = lab.ended(run)
    assert (run["status"], run["step"], run["error"]) == ("succeeded", 1500, None)
    assert run["attempt"] in attempts, run["notices"]
    assert lab.curves(run) == undisturbed()
