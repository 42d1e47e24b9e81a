import pytest

from critlab import InvalidInput, RunSpec, StudySpec
from critlab.spec import commands
from critlab.spec.values import parse

AGENT = {"method": "Mine", "agent": "mine.py:Mine", "config": {"Weight": 0.1, "depth": 2}}
SCRIPT = {"method": "Script", "command": "python train.py --seed {seed}"}
STUDY = {"name": "s", "code": "abc", "methods": ["TD3", AGENT, SCRIPT], "envs": ["Hopper-v5"]}


def arms(algo="td3", **changes):
    study = parse(StudySpec, STUDY | changes)
    return [
        arm.on_tasks[0] for arm in study.arms(find_algo=lambda m: algo if "agent" in m else None)
    ]


def test_each_kind_of_method_gets_the_settings_that_apply_to_it():
    built_in, agent, script = arms(base={"actor_lr": 0.5, "preset": "paper", "total_steps": 9})
    assert (built_in.code, agent.code, script.code) == (None, "abc", "abc")
    assert (agent.method, agent.algo, agent.actor_lr, agent.policy_delay) == ("Mine", "td3", 0.5, 2)
    assert script.model_dump() == SCRIPT | {
        "code": "abc",
        "config": {},
        "env": "Hopper-v5",
        "seed": 0,
        "total_steps": 9,
        "device": "auto",
        "tags": [],
    }
    _, plain, _ = arms(algo=None, base={"actor_lr": 0.5, "preset": "paper"})
    assert (plain.actor_lr, plain.eval_every) == (None, 1000)
    for spec in (agent, script, plain):
        assert RunSpec.stored(spec.model_dump()) == spec


def test_a_grid_reaches_the_config_of_every_method_with_code():
    assert [(arm.method, arm.config) for arm in arms(grid={"config.Weight": [1, 2]})] == [
        ("TD3", None),
        *(("Mine", {"Weight": weight, "depth": 2}) for weight in (1, 2)),
        *(("Script", {"Weight": weight}) for weight in (1, 2)),
    ]


def test_a_value_stays_one_word_of_a_command_whose_task_has_any_name():
    command = (
        """python t.py --env={env} \\\n {config.note} '{"a": 1}' {{seed}} {checkpoint_dir}/x"""
    )
    spec = RunSpec(command=command, env="CartPole; rm {seed}", config={"note": "$(id) a"})
    assert spec.method == "t"
    assert commands.fill(spec, "/a b") == [
        *("python", "t.py", "--env=CartPole; rm {seed}", "$(id) a", '{"a": 1}', "{seed}", "/a b/x")
    ]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"command": "python t.py {sead}"}, "methods.command: {sead} is no placeholder. Did you"),
        ({"command": "python t.py {config.lr}"}, "Give it under `config`"),
        ({"command": "python t.py > log"}, "No shell"),
        ({"command": "A=1 python t.py"}, "env A=1"),
        ({"command": "python 't.py"}, "quotes"),
        (SCRIPT | {"actor_lr": 1}, "does not apply to a command"),
        (SCRIPT | {"agent": "a.py:A"}, "does not apply to a command"),
        ({"agent": "mine.py"}, "names no class"),
        ({"agent": "../mine.py:Mine"}, "outside the code"),
        (AGENT | {"variant": "params"}, "cannot be TD3.params"),
        (AGENT | {"algo": "sac"}, "derives from TD3"),
        (AGENT | {"alpha": 0.2}, "does not apply to TD3"),
        (AGENT | {"config": {"a": 10**400}}, "too large"),
        (AGENT | {"config": {"a": float("nan")}}, "finite"),
        ({"method": "Mine"}, "needs `agent` or `command`"),
        ({"method": "TD3", "config": {"a": 1}}, "code of its own"),
    ],
)
def test_a_wrong_method_is_refused_with_the_reason(method, message):
    with pytest.raises(InvalidInput, match=message):
        arms(methods=[method])


def test_only_a_subclass_of_the_reference_can_have_the_meta_critic():
    assert arms(methods=[AGENT | {"variant": "mc"}])[0].meta_lr == 1e-3
    with pytest.raises(InvalidInput, match="Derive the class"):
        arms(algo=None, methods=[AGENT | {"variant": "mc"}])


def test_tuning_reaches_config_even_where_only_the_space_has_the_value():
    script = {"command": "python t.py {config.Weight} {config.depth}"}
    space = {"config.Weight": {"low": 0, "high": 3}, "config.depth": [2, 4]}
    study = parse(StudySpec, STUDY | {"methods": ["TD3", AGENT, script], "tune": {"space": space}})
    built_in, agent, command = (arm.search for arm in study.arms())
    assert built_in is None
    assert (agent["defaults"], command["defaults"]) == (
        {"config.Weight": 0.1, "config.depth": 2},
        {},
    )
    kinds = [type(search["space"]["config.Weight"]["high"]) for search in (agent, command)]
    assert kinds == [float, int]
