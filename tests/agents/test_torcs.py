import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env

from critlab import InvalidInput
from critlab.agents.envs.torcs import install
from critlab.agents.envs.torcs.env import RAYS, TorcsEnv, scripted_driver
from critlab.spec.envs import BUILT_IN, TORCS
from tests.agents.helpers import Result, small_spec, stopped_at, train_one
from tests.helpers import need
from tests.servers import is_gone, until

LAP, WIDTH = 2057.56, 15  # metres, of g-track-1


@pytest.fixture(autouse=True)
def _torcs():
    need(install.LIBRARIES.exists(), "TORCS is not installed")


@pytest.fixture
def env():
    with TorcsEnv() as env:
        yield env


def drive(env, steps, seed=0, before_step=None):
    observations = [env.reset(seed=seed)[0]]
    for step in range(steps):
        if before_step:
            before_step(step)
        observations.append(env.step(scripted_driver(observations[-1]))[0])
    return np.array(observations)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized)")
def test_it_passes_gymnasiums_checks():
    with gymnasium.make(TORCS) as env:
        check_env(env.unwrapped)
        assert (*env.observation_space.shape, *env.action_space.shape) == BUILT_IN[TORCS][:2]


@pytest.mark.parametrize("seed", range(3))
def test_on_the_first_straight_the_rays_meet_the_edges_where_geometry_puts_them(env, seed):
    observation = drive(env, 200, seed)[-1]
    angle, ranges, position = observation[0] * np.pi, observation[1:20] * 200, observation[20]
    to_the_right = RAYS + angle
    room = WIDTH / 2 * (1 + np.sign(to_the_right) * position)
    wide = [0, 1, 2, -3, -2, -1]
    assert ranges[wide] == pytest.approx((room / abs(np.sin(to_the_right)))[wide], rel=0.01)


@pytest.mark.slow
def test_the_scripted_driver_laps_without_damage(env):
    observation, driven = env.reset(seed=0)[0], 0
    for _ in range(5000):
        observation, _, terminated, truncated, info = env.step(scripted_driver(observation))
        driven += observation[21] * 300 / 3.6 * 0.02
        assert not terminated
        assert not truncated
    assert driven > LAP
    assert info["damage"] == 0


def test_a_seed_repeats_in_a_used_simulator_and_in_another_beside_it(env):
    first = drive(env, 300, seed=1)
    with TorcsEnv() as other:
        assert not np.array_equal(drive(env, 300, seed=2), first)
        assert np.array_equal(drive(env, 300, seed=1), first)
        assert np.array_equal(drive(other, 300, seed=1), first)


def test_leaving_the_track_ends_the_episode_and_standing_still_cuts_it_off(env):
    for action, ending in (([1, 1, 0], (True, False)), ([0, 0, 1], (False, True))):
        env.reset(seed=0)
        endings = (env.step(np.float32(action))[2:4] for _ in range(600))
        assert next(each for each in endings if any(each)) == ending


def test_a_killed_simulator_is_replaced_without_a_trace(env):
    expected = drive(env, 200)
    killed = drive(env, 200, before_step=lambda step: step == 90 and env.simulator.process.kill())
    assert np.array_equal(killed, expected)


@pytest.mark.slow
def test_a_simulator_ends_with_its_parent():
    script = (
        f"from {TorcsEnv.__module__} import TorcsEnv; e = TorcsEnv(); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as parent:
        parent.stdout.readline()
        (simulator,) = psutil.Process(parent.pid).children()
        parent.kill()
    assert until(lambda: is_gone(simulator))


def test_it_runs_under_debians_python(env, monkeypatch):
    need(Path("/usr/bin/python3").exists(), "Debian's Python is not installed")
    monkeypatch.setattr(sys, "executable", "/usr/bin/python3")
    with TorcsEnv() as other:
        assert np.array_equal(drive(other, 100), drive(env, 100))


@pytest.mark.slow
def test_training_resumes_exactly(tmp_path, monkeypatch):
    spec, result = small_spec("SAC-MC", env=TORCS, preset="torcs"), Result()
    for step in (101, None):
        with stopped_at(monkeypatch, step) as stop:
            train_one(spec, result, stop=stop, artifacts=str(tmp_path))
    assert (result.outcome, result.notices) == ("succeeded", [])
    assert result.curves == train_one(spec).curves


def test_another_track_is_chosen_by_name_and_a_wrong_name_is_explained(env):
    with TorcsEnv(track="e-track-2") as other:
        assert other.reset(seed=0)[0][1] != env.reset(seed=0)[0][1]
    with pytest.raises(InvalidInput, match="Did you mean 'aalborg'"):
        TorcsEnv(track="alborg")


def test_a_missing_or_unknown_build_says_what_to_install(tmp_path):
    with pytest.raises(InvalidInput, match=r"not installed.*apt-get install torcs"):
        install.installation(tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "libclient.so").write_bytes(b"1.3.8\0")
    with pytest.raises(InvalidInput, match=r"unknown build.*apt-get install torcs"):
        install.installation(tmp_path)
