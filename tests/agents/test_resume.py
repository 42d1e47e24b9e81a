import copy
import errno
import shutil

import pytest

from critlab.artifacts import Artifacts
from critlab.methods import METHODS
from critlab.policy import Policy
from tests.agents.helpers import (
    Result,
    cancelled_while_evaluating,
    small_spec,
    stopped_at,
    train_one,
    train_pack,
)


@pytest.fixture
def train_to(tmp_path, monkeypatch):
    def train(spec, result, step=None):
        with stopped_at(monkeypatch, step) as stop:
            return train_one(spec, result, stop=stop, artifacts=str(tmp_path))

    return train


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_run_equals_an_undisturbed_one(method, train_to):
    spec, result = small_spec(method, reward_delay=3), Result()
    for step in (30, 101, 200, None):  # in the warm-up, inside an episode, at an evaluation
        train_to(spec, result, step)
    assert (result.outcome, result.started.step, result.notices) == ("succeeded", 200, [])
    assert result.curves == train_one(spec).curves


@pytest.mark.parametrize("env", ["Ant-v5", "Hopper-v4", "critlab/RllabAnt-v0"])
def test_it_holds_for_simulators_and_for_a_buffer_that_has_wrapped(env, train_to):
    spec, result = small_spec("SAC", env=env, buffer_size=64), Result()
    for step in (50, 101, 250, None):
        train_to(spec, result, step)
    assert result.notices == []
    assert result.curves == train_one(spec).curves


def test_points_after_the_checkpoint_are_trained_again(train_to):
    spec, result = small_spec("TD3-MC"), Result()
    kept = train_to(spec, result, 120).checkpoints
    train_to(spec, result, 260).checkpoints = kept  # as if it had died before saving
    assert train_to(spec, result).curves == train_one(spec).curves
    assert result.started.step == 120


@pytest.mark.parametrize("method", ["TD3-MC", "PPO"])
def test_an_extended_run_goes_on_as_a_longer_one(method, train_to):
    result = train_to(small_spec(method, total_steps=200), Result())
    longer = small_spec(method, total_steps=400)
    train_to(longer, result)
    assert result.started.step == 200
    assert result.points["eval/return"] == train_one(longer).points["eval/return"]


def test_a_checkpoint_writes_only_the_new_transitions_and_two_are_kept(train_to):
    spec, result = small_spec("TD3"), Result()
    for step in (60, 120, 180):
        train_to(spec, result, step)
    assert [each.step for each in result.checkpoints] == [120, 180]
    segments = result.checkpoints[-1].segments
    assert [(each.start, each.stop) for each in segments] == [(0, 60), (60, 120), (120, 180)]


def test_damage_falls_back_one_checkpoint_and_then_to_the_start(train_to, tmp_path):
    spec, result = small_spec("SAC-MC"), Result()
    for step in (100, 150):
        train_to(spec, result, step)
    newest = tmp_path / "0" / result.checkpoints[-1].state["path"]
    data = bytearray(newest.read_bytes())
    data[-20] ^= 1
    newest.write_bytes(data)
    train_to(spec, result, 200)
    assert "Resuming from step 100" in result.notices[-1]
    shutil.rmtree(tmp_path / "0")
    (tmp_path / "0").mkdir()
    assert train_to(spec, result).curves == train_one(spec).curves
    assert "Restarting from step 0" in result.notices[-1]


def test_a_full_disk_is_explained_and_the_last_checkpoint_stays_whole(train_to, monkeypatch):
    spec, result = small_spec("TD3"), Result()
    train_to(spec, result, 100)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("critlab.artifacts.os.fsync", full)
        assert "No space left" in train_to(spec, result, 200).notices[-1]
        assert "No space left" in train_to(spec, result).error
        assert result.outcome == "lost"
    assert train_to(spec, result).curves == train_one(spec).curves
    assert (result.outcome, result.started.step) == ("succeeded", 100)


def test_a_store_that_is_away_is_not_taken_for_a_lost_checkpoint(train_to, tmp_path):
    spec, result = small_spec("TD3"), Result()
    before = copy.deepcopy(train_to(spec, result, 100))
    (tmp_path / "0").rename(tmp_path / "away")
    assert "artifact store" in train_to(spec, result).error
    assert (result.outcome, result.notices, result.step) == ("waiting", [], 100)
    assert (result.checkpoints, result.points) == (before.checkpoints, before.points)
    (tmp_path / "away").rename(tmp_path / "0")
    assert train_to(spec, result).started.step == 100


def test_no_checkpoint_is_written_where_a_store_was_mounted(train_to, tmp_path):
    spec, result = small_spec("TD3"), Result()
    train_to(spec, result, 100)

    def unmount(record):
        if record.kind == "started":
            (tmp_path / "0").rename(tmp_path / "away")

    assert train_one(spec, result, watch=unmount, artifacts=str(tmp_path)).outcome == "waiting"
    assert not (tmp_path / "0").exists()


@pytest.mark.parametrize("step", [0, 100, 300])
def test_a_cancel_does_not_wait_for_an_evaluation_and_the_retry_plays_it(step, tmp_path):
    spec, result = small_spec("TD3"), Result()
    with cancelled_while_evaluating(step) as stop:
        train_one(spec, result, stop=stop, artifacts=str(tmp_path))
    assert (result.outcome, result.checkpoints[-1].step) == ("stopped", step)
    assert step not in result.points["eval/return"]
    train_one(spec, result, artifacts=str(tmp_path))
    assert (result.outcome, result.started.step) == ("succeeded", step)
    assert result.curves == train_one(spec).curves
    final = Policy.from_bytes(Artifacts(str(tmp_path)).read("0", result.policies["final"]))
    assert final.info["step"] == 300


def test_a_cancel_does_not_wait_for_the_evaluation_of_another_run_of_its_pack(tmp_path):
    specs = [small_spec("TD3", seed=seed) for seed in (0, 1)]
    with cancelled_while_evaluating(100, run="1") as stop:
        first, second = train_pack(specs, stop=stop, artifacts=str(tmp_path))
    assert (second.outcome, second.checkpoints[-1].step) == ("stopped", 100)
    assert 100 not in second.points["eval/return"]
    assert first.curves == train_pack(specs)[0].curves


def test_a_task_that_does_not_repeat_begins_a_new_episode_and_says_so(train_to):
    spec, result = small_spec("TD3", env="lab/Unrepeatable-v0"), Result()
    train_to(spec, result, 101)
    assert train_to(spec, result).outcome == "succeeded"
    assert "did not repeat" in result.notices[0]


def test_a_checkpoint_of_a_newer_format_is_refused_and_kept(train_to, monkeypatch, tmp_path):
    spec, result = small_spec("TD3"), Result()
    with monkeypatch.context() as patch:
        patch.setattr("critlab.agents.checkpoints.FORMAT", 99)
        train_to(spec, result, 100)
    assert "newer critlab" in train_to(spec, result).error
    assert Artifacts(str(tmp_path)).read("0", result.checkpoints[0].state)
