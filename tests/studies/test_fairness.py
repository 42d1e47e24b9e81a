"""Two arms get a verdict only where they can be compared."""

import pytest

from tests.analysis.studies import Study, flat, rising, trained
from tests.analysis.test_views import around, study_of
from tests.helpers import add_group, add_run, get, post
from tests.studies.helpers import STUDY, verdict
from tests.studies.test_plans import see_through

SCRIPT = {"method": "Script", "command": "train --seed {seed}"}


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"methods": [{"command": "train"}]}, "Put {seed}"),
        ({"methods": [SCRIPT], "envs": ["A", "B"]}, "Put {env}"),
        ({"base": {"env_kwargs": {"max_episode_steps": 600}}}, "{env_kwargs.max_episode_steps}"),
        ({"grid": {"reward_delay": [1, 20]}}, "{reward_delay}"),
    ],
)
def test_what_is_known_to_be_unfair_is_refused_with_its_cure(trusting, changes, cure):
    for path in ("studies/preview", "studies"):
        assert (
            cure
            in post(trusting, path, STUDY | {"methods": ["TD3", SCRIPT]} | changes, 422)["message"]
        )
    assert get(trusting, "studies")["items"] == []


def test_the_cures_work_and_an_addition_is_checked_too(trusting):
    told = SCRIPT | {"command": "train {env_kwargs.max_episode_steps}", "ignores": ["seed"]}
    spec = STUDY | {"methods": ["TD3", told], "base": {"env_kwargs": {"max_episode_steps": 600}}}
    assert post(trusting, "studies", spec)["notices"] == []
    assert "Put {env}" in post(trusting, "studies/s/runs", {"envs": ["Ant-v5"]}, 422)["message"]
    other = {"methods": [SCRIPT | {"method": "Other"}]}
    assert "cannot reach" in post(trusting, "studies/s/runs", other, 422)["message"]


def test_the_preview_says_what_will_be_incomparable(api):
    delayed = {"methods": ["TD3", {"method": "TD3-MC", "reward_delay": 20}]}
    (notice,) = post(api, "studies/preview", STUDY | delayed)["notices"]
    assert "incomparable on Hopper-v5" in notice
    assert (
        post(api, "studies/preview", STUDY | {"grid": {"reward_delay": [1, 20]}})["notices"] == []
    )
    short = post(api, "studies/preview", STUDY | {"base": {"total_steps": 500}})["notices"]
    assert ["before its first update" in each for each in short] == [True, True]


def two(baseline, method, steps=10**6):
    study = Study().add("TD3", *(rising(x, [0, steps]) for x in (9.5, 10.5, 11.5)), **baseline)
    return study.add("TD3-MC", *(rising(x, [0, steps]) for x in (99.5, 100.5, 101.5)), **method)


@pytest.mark.parametrize(
    ("study", "reason"),
    [
        (two(trained(), trained("TD3-MC", reward_delay=20)), "reward_delay is 20"),
        (two(trained(env_kwargs={"max_episode_steps": 9}), {}), "max_episode_steps"),
        (two(trained("TD3", 500), trained("TD3-MC", 500), 500), "made no update"),
        (two(trained(), {"metrics": ["loss"]}), "TD3 has eval/return, and TD3-MC does not"),
    ],
)
def test_the_reason_stands_in_the_verdicts_own_sentence(study, reason):
    summary = study.summary()
    (found,), (answer,) = summary.comparisons, summary.answers
    assert (found.verdict, found.p_value, answer.verdict) == ("incomparable", None, "incomparable")
    assert reason in found.text
    assert reason in answer.text
    assert [each.leader for each in summary.ranking] == [None] * len(summary.ranking)
    assert study.view().aggregate().improvements == []


def test_settling_never_calls_untrained_policies_equivalent(api):
    spec = STUDY | {"base": {"total_steps": 500}, "settle": {"margin": 100}}
    post(api, "studies", spec)
    (found,) = see_through(api, lambda spec: spec["seed"] / 10 + 0.05)["comparisons"]
    assert (found["verdict"], get(api, "studies/s")["counts"]) == ("incomparable", {"succeeded": 4})


def test_what_was_measured_otherwise_is_stated_with_the_verdict():
    old = {"provenance": {"device": "cpu", "versions": {"mujoco": "2.3", "numpy": "1"}}}
    new = {"provenance": {"device": "cuda:1", "versions": {"mujoco": "4.2", "numpy": "2"}}}
    found = two(trained() | old, trained("TD3-MC", eval_episodes=1) | new).verdict()
    assert (found.verdict, found.warnings) == ("better", [])
    assert found.text.endswith(
        "Their evaluation episodes differ: 1 for TD3-MC, and 10 for TD3. "
        "Their devices differ: cuda for TD3-MC, and cpu for TD3. "
        "Their versions of mujoco differ: 4.2 for TD3-MC, and 2.3 for TD3."
    )
    assert two(trained() | new, trained("TD3-MC") | new).verdict().conditions == []


def test_one_training_counts_once_however_many_seeds_it_is_given():
    found = Study().add("X", *[rising(1000)] * 5).add("X-MC", *[rising(1001)] * 5).verdict()
    assert (found.verdict, found.n, found.n_baseline) == ("inconclusive", 1, 1)
    assert "very same curve" in found.warnings[0]
    at_the_ends = Study().add("X", *[flat(0)] * 5).add("X-MC", *[rising(1000, [0, 10**6])] * 5)
    assert (at_the_ends.verdict().n, at_the_ends.verdict().verdict) == (5, "better")


def test_one_training_counts_once_however_many_tasks_it_is_given():
    study = Study()
    for env in "ABCDEF":
        study.add("X", *around(0.1), env=env).add("X-MC", *around(0.9), env=env)
    summary = study.summary()
    assert [c.verdict for c in summary.comparisons] == ["inconclusive"] + ["incomparable"] * 5
    assert (summary.overall[0].verdict, summary.answers[0].verdict) == (
        "incomparable",
        "inconclusive",
    )


def test_a_seed_that_is_logged_four_times_counts_once(api):
    for again in range(4):
        add_group(api, "s", "X", [10 + again / 8, 12 + again / 8])
        add_group(api, "s", "X-MC", [13 + again / 8, 15 + again / 8])
    found = verdict(api)
    assert (found["n"], found["n_baseline"], found["verdict"]) == (2, 2, "inconclusive")
    assert found["score"] == 14 + 1.5 / 8


def test_training_returns_meet_only_training_returns(api):
    for seed in range(4):
        add_run(api, "s", "X", [0, 100 + seed], seed, more={"train/return": [0, 50 + seed]})
        run = post(
            api, "runs/external", {"study": "s", "method": "X-MC", "env": "Task", "seed": seed}
        )
        points = {"train/return": {"steps": [0, 100], "values": [0, 80 + seed]}}
        post(api, f"runs/{run['id']}/metrics", points)
        post(api, f"runs/{run['id']}/finish", {})
    page = get(api, "studies/s/_page")
    summary = page["summary"]
    (found,) = summary["comparisons"]
    assert (found["verdict"], found["difference"], page["metric"]) == ("better", 30, "train/return")
    assert [(row["metric"], row["score"]) for row in summary["rows"]] == [
        ("train/return", 51.5),
        ("train/return", 81.5),
    ]
    texts = [found["text"], summary["answers"][0]["text"], summary["ranking"][0]["text"]]
    texts += [api.get(f"studies/s/export?format={f}").text for f in ("latex-wide", "latex", "csv")]
    texts += [
        api.get(f"studies/s/export?format=svg&figure={f}").text for f in ("boxes", "verdicts")
    ]
    assert ["train/return" in text for text in texts] == [True] * 8


def test_small_gains_and_one_great_loss_are_mixed():
    summary = study_of("ABCDE", X=1000, X_MC=(1007, 1007, 1007, 1007, 10)).summary()
    (overall,) = summary.overall
    assert (overall.verdict, summary.answers[0].verdict) == ("mixed", "mixed")
    assert "but worse on E" in overall.text
    assert (summary.ranking[0].env, summary.ranking[0].leader) == (None, None)


def test_a_config_that_holds_each_runs_own_folder_is_named(api):
    for seed in range(3):
        add_run(api, "s", "X", [0, seed], seed, config={"lr": 0.1, "log_dir": f"runs/{seed}"})
    assert "differ in log_dir" in get(api, "studies/s/summary")["notes"][0]


def test_the_label_of_a_changed_command_is_the_flag_that_changed(trusting):
    start = "python train.py --seed {seed} --env-id {env} --batch-size 256"
    for more in ("--lr 0.001", "--lr 0.0003", "--lr 0.001 --layer-norm"):
        post(
            trusting,
            "studies",
            STUDY | {"methods": [{"method": "m", "command": f"{start} {more}"}]},
        )
    labels = [arm["label"] for arm in get(trusting, "studies/s")["arms"]]
    assert labels == ["m --lr 0.001", "m --lr 0.0003", "m --lr 0.001 --layer-norm"]
