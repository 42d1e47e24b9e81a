"""Groups, their labels, and which is compared with which."""

import pytest

from critlab.analysis.groups import grouped
from critlab.analysis.pairing import pairings
from tests.analysis.studies import Study, trained


def labels(study, **options):
    return [group.label for group in grouped(study.runs, **options)]


def paired(*arms):
    study = Study()
    for method, fields in arms:
        study.add(method, None, **fields)
    return [(one.label, other.label) for one, other in pairings(grouped(study.runs))]


def own(method, algo=None, code="a" * 64, **settings):
    spec = {"method": method, "agent": "m.py:M", "code": code, "total_steps": 1000} | settings
    spec |= {"algo": algo, "variant": "mc" if method.endswith("-MC") else "vanilla"} if algo else {}
    return method, {"external": False, "spec": spec, "total_steps": 1000}


def built(method, **settings):
    return method, trained(method, **settings)


@pytest.mark.parametrize("name", ["variant", "algo", "preset"])
def test_an_outside_config_may_use_any_name(name):
    study = Study().add("m", None, spec={name: "small"}).add("m", None, spec={name: "large"})
    assert labels(study) == [f"m {name}=small", f"m {name}=large"]


@pytest.mark.parametrize(
    "configs",
    [
        [{"a": "x" * 300 + "1"}, {"a": "x" * 300 + "2"}],
        [{"a": 1}, {"a": "1"}],
        [{"a": 1}, {"a": True}],
        [{"a": None}, {}],
    ],
)
def test_two_arms_on_a_task_never_share_a_label(configs):
    study = Study()
    for config in configs:
        study.add("m", None, spec=config).add("m", None, spec=config, env="Other")
    first, again, second, _ = labels(study)
    assert first == again != second
    assert len(second) < 60


def test_a_setting_that_changes_only_with_the_task_is_in_no_label():
    study = Study()
    for env in "AB":
        study.add("X", None, env=env, spec={"env_id": env}).add("X-MC", None, env=env)
    assert labels(study) == ["X", "X-MC"] * 2
    assert study.summary().overall[0].warnings[-1] == "From task to task, X differs in env_id."


def test_what_both_sides_change_with_the_task_is_said_once():
    study = Study()
    for env in "AB":
        for method in ("X", "X-MC"):
            study.add(method, None, env=env, spec={"env_id": env})
    said = [each for each in study.summary().overall[0].warnings if "task to task" in each]
    assert said == ["From task to task, both sides differ in env_id."]


def test_a_study_groups_by_arm_and_picked_runs_by_settings():
    study = Study().add("TD3", None, arm="a", **trained()).add("TD3", None, arm="b", **trained())
    study.add("TD3", None, arm="a", first_seed=1, **trained(total_steps=2_000_000))
    assert labels(study) == ["TD3", "TD3 #2"]
    assert labels(study, by_arm=False) == ["TD3 total_steps=1000000", "TD3 total_steps=2000000"]


def test_code_and_config_show_in_labels():
    first, second = (
        own("M", config={"w": 1, "same": 0}),
        own("M", code="b" * 64, config={"w": 2, "same": 0}),
    )
    assert paired(first, second) == [("M code=bbbbbbbb w=2", "M code=aaaaaaaa w=1")]


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ([built("SAC"), built("TD3"), own("M", "td3")], [("M", "TD3")]),
        ([built("SAC"), built("PPO"), own("M", "td3")], [("M", "SAC")]),
        ([built("TD3"), own("M", "td3"), own("M-MC", "td3")], [("M", "TD3"), ("M-MC", "M")]),
        ([built("SAC"), built("TD3"), own("M-MC", "td3")], [("M-MC", "TD3")]),
        ([own("M"), own("N"), built("SAC")], [("M", "SAC"), ("N", "M")]),
        ([own("M-MC"), own("M")], [("M-MC", "M")]),
        ([built("PPO"), built("PPO-LIRPG"), built("SAC")], [("PPO-LIRPG", "PPO")]),
        (
            [("x", {}), ("X-mc", {}), ("X+params", {}), ("Y", {})],
            [("X-mc", "x"), ("X-mc", "X+params"), ("X+params", "x")],
        ),
        ([("TD3", {}), built("TD3"), built("TD3-MC")], [("TD3-MC", "TD3")]),
    ],
)
def test_each_method_meets_its_own_baseline(arms, expected):
    assert paired(*arms) == expected
