import json
import pickle

import pytest

from critlab import InvalidInput, RunSpec, StudySpec
from critlab.methods import METHODS
from critlab.spec.files import parse_spec
from critlab.spec.kinds import kind_of
from critlab.spec.values import parse
from critlab.spec_text import read_mapping
from tests.servers import ROOT

RUN = {"algo": "td3", "env": "HalfCheetah-v5"}
STUDY = {"name": "s", "methods": ["TD3", "TD3-MC"], "envs": ["Hopper-v5"], "seeds": 2}


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        *(("total_steps", each, 10**6) for each in (1e6, "1e6", "1_000_000", "1,000,000")),
        *(("actor_lr", each, 0.0003) for each in ("3e-4", "0.0003", "0,0003", 3e-4)),
        *(("algo", each, "td3") for each in ("TD3", " td3 ")),
        ("variant", "+Updates", "updates"),
        ("env", "halfcheetah-v5", "HalfCheetah-v5"),
        ("hidden", "64, 32", [64, 32]),
    ],
)
def test_values_are_read_as_people_type_them(field, typed, value):
    stored = parse(RunSpec, RUN | {field: typed}).model_dump()[field]
    assert (stored, type(stored)) == (value, type(value))


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_spec_has_every_default_and_reads_back_equal(method):
    algo, variant = METHODS[method].algo, METHODS[method].variant
    spec = RunSpec(algo=algo, variant=variant, env="Ant-v5")
    stored = json.loads(spec.model_dump_json())
    assert None not in stored.values()
    assert RunSpec(**stored) == spec
    assert ("meta_lr" in stored) == (variant in ("mc", "lirpg"))


def test_a_preset_fills_in_only_what_applies_and_what_is_not_given():
    torcs = RunSpec(**RUN, variant="mc", preset="torcs", critic_lr=0.5)
    assert (torcs.actor_lr, torcs.critic_lr, torcs.meta_lr) == (3e-4, 0.5, 1e-4)
    assert RunSpec(**RUN, variant="mc", preset="authors").meta_weight_decay == 1e-4
    assert RunSpec(**RUN, preset="authors").eval_every == 1000


def test_a_study_runs_seed_by_seed_and_its_grid_does_not_repeat_the_baseline():
    runs = StudySpec(**STUDY, grid={"meta_lr": ["1e-3", 0.001, 1e-4]}).runs()
    one_seed = [("TD3", None), ("TD3-MC", 1e-3), ("TD3-MC", 1e-4)]
    assert [(r.seed, r.method, r.model_dump().get("meta_lr")) for r in runs] == [
        (s, *each) for s in (0, 1) for each in one_seed
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": ["PPO-MC"]}, "The methods are DDPG"),
        ({"base": {"epochs": 3}}, "base.epochs: This setting applies to none"),
        ({"base": {"seed": 3}}, "under `seeds`"),
        ({"grid": {"actor_lr": [-1]}}, "grid.actor_lr"),
        ({"seeds": 0}, "no number of seeds"),
        (
            {"grid": {k: list(range(1, 101)) for k in ("actor_lr", "critic_lr", "batch_size")}},
            "limit of 10,000",
        ),
    ],
)
def test_a_wrong_study_is_refused_with_its_field(changes, message):
    with pytest.raises(InvalidInput, match=message):
        parse(StudySpec, STUDY | changes)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "algo: td3\nenv: HalfCheetah-v5\nactor_lr: 3e-4\ntotal_steps: 1_000_000"),
        ("a.YML", "\ufeff# mine\r\n\r\nAlgo: TD3\r\nENV: halfcheetah-v5\r\nactor-lr: 0,0003\r\n"),
        (
            "a.json",
            '\ufeff{"algo": "td3", "env": "HalfCheetah-v5", "actor_lr": "3e-4"}',
        ),
        ("a.toml", '\ufeffalgo = "td3"\r\nenv = "HalfCheetah-v5"\r\nactor_lr = 3e-4\r\n'),
    ],
)
def test_spec_files_as_people_save_them_give_one_spec(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert parse_spec(read_mapping(tmp_path / name)) == RunSpec(**RUN, actor_lr=0.0003)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.yaml", b"", "holds no fields"),
        ("a.yaml", b"algo: td3\nalgo: sac", "duplicate key"),
        ("a.json", b'{"algo": "td3", "algo": "sac"}', "given twice"),
        ("a.json", b'{"algo": "td', "cannot be parsed"),
        ("a.yaml", "algo: td3".encode("utf-16"), "not UTF-8"),
        ("a.yaml", b"algo: !!python/name:os.getcwd", "cannot be parsed"),
        pytest.param("a.yaml", b"#" * 2**21, "past the limit", id="large"),
        ("a.txt", b"algo: td3", "no known kind"),
    ],
)
def test_a_wrong_spec_file_is_refused_with_the_reason(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InvalidInput, match=message):
        read_mapping(tmp_path / name)


def test_every_example_is_valid_and_every_figure_has_one():
    specs = {path.stem: parse_spec(read_mapping(path)) for path in ROOT.glob("examples/**/*.yaml")}
    sizes = [len(specs[f"figure-{number}"].runs()) for number in range(1, 9)]
    assert sizes == [30, 30, 30, 120, 60, 120, 120, 120]
    assert len(specs["learning-rate-grid"].runs()) == 24
    assert {run.actor_lr for run in specs["torcs"].runs()} == {3e-4}


def test_a_spec_stored_before_a_setting_existed_means_what_it_meant():
    new = RunSpec(**RUN, variant="mc")
    old = new.model_dump(exclude={"saturation_penalty"})
    assert (new.saturation_penalty, RunSpec.stored(old).saturation_penalty) == (0.01, 0)
    assert RunSpec.stored(new.model_dump()) == new


@pytest.mark.parametrize(("preset", "penalty"), [("paper", 0.01), ("torcs", 0.01), ("authors", 0)])
def test_the_penalty_is_alike_for_baseline_controls_and_meta_critic(preset, penalty):
    labels = [label for label in METHODS if label.startswith(("DDPG", "TD3"))]
    study = StudySpec(**STUDY | {"methods": labels, "base": {"preset": preset}})
    assert [run.saturation_penalty for run in study.runs()] == [penalty] * 16
    assert {arm.on_tasks[0].saturation_penalty for arm in study.arms(edition=1)} == {0}


@pytest.mark.parametrize("label", METHODS)
def test_a_spec_has_the_settings_of_its_method_and_no_others(label):
    spec = RunSpec(method=label, env="Ant-v5")
    own = type(spec).model_fields.keys() - RunSpec.model_fields.keys()
    assert own == {*METHODS[label].settings, "algo", "variant"}
    assert {name for name in own if getattr(spec, name) is None} == {"preset"}
    assert (spec.kind, hasattr(spec, "command")) == ("built-in", False)
    assert pickle.loads(pickle.dumps(spec)) == spec


@pytest.mark.parametrize(
    ("fields", "kind"),
    [({"agent": "a.py:A", "tau": 0.1}, "agent"), ({"command": "python a.py {seed}"}, "command")],
)
def test_own_code_says_its_kind(fields, kind):
    spec = RunSpec(env="Ant-v5", **fields)
    assert (spec.kind, kind_of(spec.model_dump())) == (kind, kind)
    assert pickle.loads(pickle.dumps(spec)) == spec
