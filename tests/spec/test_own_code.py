import pytest
from pydantic import TypeAdapter

from critlab import InvalidInput, RunSpec, StudySpec
from critlab.spec import commands, own
from critlab.spec.logs import LinePattern
from critlab.spec.values import Tags, parse
from critlab.spec_text import read_flag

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
    assert ("code" in built_in.model_dump(), agent.code, script.code) == (False, "abc", "abc")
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
    assert ("actor_lr" in plain.model_dump(), plain.eval_every) == (False, 1000)
    for spec in (agent, script, plain):
        assert RunSpec.stored(spec.model_dump()) == spec


def test_a_grid_reaches_the_config_of_every_method_with_code():
    methods = ["TD3", AGENT, SCRIPT | {"command": "python t.py {config.Weight}"}]
    found = arms(methods=methods, grid={"config.Weight": [1, 2]})
    assert [(arm.method, arm.model_dump().get("config")) for arm in found] == [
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


def typed(text):
    return parse(RunSpec, read_flag(f"env: E\n{text}", "spec"))


@pytest.mark.parametrize(
    ("arguments", "config", "expected"),
    [
        ("{config.a} n={config.a}", "a: 1e6", ["1000000", "n=1000000"]),
        ("{config.a} {config.b}", "a: 1.0, b: 3e-4", ["1.0", "0.0003"]),
        ("{config.a} {config.b}", "a: 67217e15, b: 0042", ["67217e15", "0042"]),
        ("{config.a} {config.b}", "a: null, b: 2024-01-31", ["null", "2024-01-31"]),
        ("--net {config.a}", "a: [64, 1e3, a b]", ["--net", "64", "1000", "a b"]),
        ("'{config.a}' n={config.a}", "a: [64, 64]", ["[64, 64]", "n=[64, 64]"]),
        ("'x {config.a} y'", "a: [1]", ["x [1] y"]),
        ("{config.a} '{config.a}'", "a: ''", [""]),
        ("{config.a?--on} {config.b?--off}", "a: true, b: false", ["--on"]),
        ("--{config.a?:no-}x {config.a?--y:--no-y}", "a: false", ["--no-x", "--no-y"]),
        ("{config.a.b}", "a: {b: 0.1}", ["0.1"]),
        ("{config.a.b} {config.a}", "a.b: 2, a: {b: 1, c: 3}", ["2", '{"b": 2, "c": 3}']),
    ],
)
def test_settings_reach_a_command_as_they_were_typed(arguments, config, expected):
    spec = typed(f"command: t {arguments}\nconfig: {{{config}}}")
    assert commands.fill(spec, "")[1:] == expected


def test_a_command_can_take_the_settings_of_its_task_and_several_seeds():
    command = "t {env_kwargs.limit} {reward_delay} {seeds} --seeds={seeds}"
    spec = RunSpec(command=command, env="E", env_kwargs={"limit": 600}, reward_delay=20)
    assert commands.fill(spec, "", [3, 4])[1:] == ["600", "20", "3", "4", "--seeds=3,4"]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (own.Python, "3.10", "3.10"),
        (own.Python, "python3.9.18", "3.9.18"),
        (own.Requirements, "./requirements/a.txt", "requirements/a.txt"),
        (own.Requirements, "[uv.lock]", "uv.lock"),
        (own.Requirements, "[numpy>=1,<2, six]", ["numpy>=1,<2", "six"]),
        (own.Requirements, "a[b,c]>=1,<2, six", ["a[b,c]>=1,<2", "six"]),
        (Tags, "'[wip]'", ["[wip]"]),
        (Tags, "'[a, b]'", ["a", "b"]),
        (Tags, "'[wip], [old]'", ["[wip]", "[old]"]),
        (own.Keep, "models/*.pt", ["models/*.pt"]),
        (own.Logs, "{file: a.csv}", [{"file": "a.csv"}]),
    ],
)
def test_the_fields_of_a_script_are_read_as_people_write_them(kind, text, expected):
    assert TypeAdapter(kind).validate_python(read_flag(text, "field")) == expected


@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        (own.Python, "/usr/bin/python", "no version of Python"),
        (own.Requirements, "../requirements.txt", "outside the code"),
        (own.Requirements, ["--index-url=x"], "names no package"),
        (own.Requirements, ["a.txt", "six"], "is a file"),
        (own.Keep, "/etc/*", "outside the code"),
        (own.Logs, {"line": "return {eval/return}"}, "Nothing gives the step"),
        (own.Logs, {"line": "{step}{eval/return}"}, "Nothing parts"),
        (own.Logs, {"line": "a", "file": "b"}, "either"),
    ],
)
def test_a_wrong_field_of_a_script_is_refused(kind, value, message):
    with pytest.raises(ValueError, match=message):
        TypeAdapter(kind).validate_python(value)


@pytest.mark.parametrize(
    ("line", "numbers"),
    [
        ("step 5000: -12.5", (5000, -12.5)),
        ("[INFO] step   1,000,000 :1e-3, and more", (1_000_000, 0.001)),
        ("step 5: 3.", (5, 3)),
        ("step five: 3", None),
    ],
)
def test_a_line_is_read_whatever_its_padding(line, numbers):
    found = LinePattern("step {step} : {eval/return}").read(line)
    assert (found and tuple(found.values())) == numbers
    assert LinePattern("T: {step} {} R: {r}").read("T: 10 Episode 4 R: -2") == {"step": 10, "r": -2}


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"command": "python t.py {sead}"}, "methods.command: {sead} is no placeholder. Did you"),
        ({"command": "python t.py {config.lr}"}, "Give it under `config`"),
        ({"command": "python t.py > log"}, "No shell"),
        ({"command": "A=1 python t.py"}, "env A=…"),
        ({"command": "WANDB_API_KEY=abc python t.py"}, "Set WANDB_API_KEY in the worker's"),
        ({"command": "t {seed} {seeds}"}, "both"),
        ({"command": "t {seed?--x}"}, "is a switch, but seed is 0"),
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
