import functools
import itertools
import secrets

from critlab import RunSpec
from critlab.protocol import Description, Lease, Offer, Report
from critlab.records import RUN_FORMAT
from critlab.settings import VERSION
from tests.agents.helpers import train_one
from tests.helpers import post, quick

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


def worker_token(lab, name="cluster"):
    return post(lab.http, "tokens", {"name": name, "worker": True})["token"]


def bare_environment(lab, token):
    """That of a node which has nothing of the service's but a token."""
    absent = dict.fromkeys(["CRITLAB_DATABASE_URL", "CRITLAB_BROKER_URL", "CRITLAB_URL"], "")
    scratch = lab.folder / "scratch"
    scratch.mkdir(exist_ok=True)
    own = {"CRITLAB_DATA_DIR": str(lab.folder / "node"), "TMPDIR": str(scratch)}
    return absent | own | {"CRITLAB_TOKEN": token}


class Worker:
    """The calls of a worker, with nothing that trains."""

    def __init__(self, coordinator, name="w", **described):
        self.coordinator, self.name, self._numbers = coordinator, name, itertools.count(100)
        self._described = {"name": name, "host": "host", "version": VERSION, "versions": {}}
        self._described |= {"format": RUN_FORMAT, "slots": 1, "envs": ["Pendulum-v1"]} | described
        self.announce()

    def announce(self, **changes):
        return self.coordinator.announce(Description(**self._described | changes))

    def claim(self, **changes):
        offer = {"worker": self.name, "key": secrets.token_hex(4), "devices": ("cpu", "auto")}
        return self.coordinator.claim(Offer(**offer | changes))

    def lease(self, held):
        return Lease(run=held.run, attempt=held.attempt)

    def report(self, held, *records, **changes):
        fields = {"number": next(self._numbers), "total_steps": held.spec["total_steps"]}
        report = Report(**dict(self.lease(held)), records=records, **fields | changes)
        (receipt,) = self.coordinator.report([report])
        return receipt


GATED = LONG | {"env": "lab/Gated-v0", "env_kwargs": {}}


def closed_gate(lab):
    """Runs of GATED take minutes, until this file is deleted."""
    (gate := lab.folder / "gate").touch()
    lab.env["GATE"] = str(gate)
    lab.set(env_modules="tests.worker.gated")
    return gate
