"""Which files are one training, and which of their numbers count."""

import re
import shlex

import numpy as np
import pytest

from critlab import InvalidInput
from tests.helpers import real_logs
from tests.importers.helpers import (
    EVAL,
    EVENTS,
    LATER_EVENTS,
    TRAIN,
    evaluations,
    events,
    found_in,
    json_lines,
    mlflow_run,
    monitor,
    points,
    read,
    saved,
    table,
    tagged,
)

A, B = [(1000, 10), (2000, 30), (3000, 50)], [(1000, 14), (2000, 38), (3000, 62)]
EPISODES = [(400, 1), (900, 2), (1500, 3)]
CSV_A, CSV_B = table("step,return", A), table("step,return", B)
BOTH = [(step, a, b) for (step, a), (_, b) in zip(A, B, strict=True)]
PROGRESS = table("time/total_timesteps,eval/mean_reward,rollout/ep_rew_mean", BOTH)
SB3_EVENTS = events(*tagged("eval/mean_reward", A), *tagged("rollout/ep_rew_mean", B))
RLLIB = [
    {
        "env_runners": {"episode_return_mean": b, "episode_return_max": 99},
        "evaluation": {"env_runners": {"episode_return_mean": a}},
        "num_env_steps_sampled_lifetime": step,
        "node_ip": "10.0.0.1",
        "config": {"env": "e", "seed": 6, "lr": 0.1},
    }
    for step, a, b in BOTH
]


def npy(curve):
    return saved(np.save, [value for _, value in curve])


def wandb(columns):
    rows = zip([3, 7, 11], *columns.values(), strict=True)
    return table(",".join(["Step", *columns]), rows)


# The files; for each seed, its evaluation and training returns; and words of a notice.
READ = {
    "a trainer's files in any sub-folder": (
        {
            "x/0.monitor.csv": monitor(EPISODES),
            "x/best/evaluations.npz": evaluations(A),
            "x/eval/monitor.csv": monitor(B),
            f"x/tb/PPO_1/{EVENTS}": SB3_EVENTS,
            "x/settings.json": '{"lr": 0.1, "total_steps": 3000}',
        },
        {0: (A, EPISODES)},
        "x/eval/monitor.csv is skipped",
    ),
    "an evaluation's monitor by its name": (
        {"x/train.monitor.csv": monitor(EPISODES), "x/eval.monitor.csv": monitor(B)},
        {0: (None, EPISODES)},
        "evaluation's monitor",
    ),
    "single files from a browser": (
        {"ppo.progress.csv": PROGRESS, "events.out.tfevents.ppo": SB3_EVENTS},
        {0: (A, B)},
        "",
    ),
    "a seed's files in two trees": (
        {
            "x/logs/seed_1/evaluations.npz": evaluations(A),
            "x/logs/seed_2/evaluations.npz": evaluations(B),
            f"x/tensorboard/seed1/SAC_1/{EVENTS}": events(*tagged("rollout/ep_rew_mean", B)),
            f"x/tensorboard/seed2/SAC_1/{EVENTS}": events(*tagged("rollout/ep_rew_mean", A)),
        },
        {1: (A, B), 2: (B, A)},
        "",
    ),
    "training and evaluation by the names of files": (
        {"x/td3_3_train.csv": CSV_B, "x/td3_3_eval.csv": CSV_A, "x/td3_4_eval.csv": CSV_B},
        {3: (A, B), 4: (B, None)},
        "",
    ),
    "by the names of folders": (
        {
            f"x/run7/{role}/{EVENTS}": events(*tagged("reward", c))
            for role, c in {"train": B, "test": A}.items()
        },
        {7: (A, B)},
        "",
    ),
    "by a column": (
        {
            "a.csv": table(
                "step,return,kind", [(*p, "eval") for p in A] + [(*p, "train") for p in B]
            )
        },
        {0: (A, B)},
        "",
    ),
    "by the keys of add_scalars": (
        {
            f"x/r/{EVENTS}": events(),
            f"x/r/stats_reward_test/{EVENTS}": events(*tagged("stats/reward", A)),
            f"x/r/stats_reward_train/{EVENTS}": events(*tagged("stats/reward", B)),
            f"x/r/loss_actor/{EVENTS}": events(*tagged("loss", A)),
            f"x/r/loss_critic/{EVENTS}": events(*tagged("loss", B)),
        },
        {0: (A, B)},
        "",
    ),
    "a seed's other tables and arrays": (
        {
            "x/seed_5/returns.csv": CSV_A,
            "x/seed_5/losses.csv": table("step,actor,critic", BOTH),
            "x/seed_5/alpha.csv": table("step,alpha", B),
            "x/seed_5/weights.npy": saved(np.save, np.ones((2, 3))),
            "x/seed_5/critic_loss.npy": npy(B),
            "x/seed_5/return_std.csv": CSV_B,
        },
        {5: (A, None)},
        "weights.npy is skipped",
    ),
    "numbered folders, with the same name inside": (
        {f"x/{n}/PPO_1/{EVENTS}": events(*tagged(EVAL, c)) for n, c in {4: A, 9: B}.items()},
        {4: (A, None), 9: (B, None)},
        "",
    ),
    "downloads of two tags": (
        {
            "run-seed_2-tag-eval_mean_reward.csv": table(
                "Wall time,Step,Value", [(1, *p) for p in A]
            ),
            "run-seed_2-tag-rollout_ep_rew_mean.json": str([[1, *p] for p in B]),
        },
        {2: (A, B)},
        "",
    ),
    "a mean beside its seeds": (
        {"x/seed_0.csv": CSV_A, "x/seed_1.csv": CSV_B, "x/mean.csv": CSV_A, "x/std.csv": CSV_B},
        {0: (A, None), 1: (B, None)},
        "mean.csv is skipped",
    ),
    "seeds that began on two days": (
        {f"x/Jan{15 + s // 2}_09-30_s{s}.csv": CSV_A for s in range(4)},
        dict.fromkeys(range(4), (A, None)),
        "",
    ),
    "a mean in event files": (
        {f"x/{n}/{EVENTS}": events(*tagged(EVAL, A)) for n in ("run1", "all-mean", "all-std")},
        {1: (A, None)},
        "all-mean is no seed",
    ),
    "a status that changes": (
        {
            "a.csv": table(
                "step,return,status", [(*A[0], "running"), *((*p, "done") for p in A[1:])]
            )
        },
        {0: (A, None)},
        "",
    ),
    "a mean among the columns": (
        {"a.csv": table("step,seed 1,seed 2,mean,std", [(*row, 0, 1) for row in BOTH])},
        {1: (A, None), 2: (B, None)},
        "mean, std",
    ),
    "a mean among the rows": (
        {"a.csv": table("step,return,seed", [(*p, 3) for p in A] + [(*p, "mean") for p in B])},
        {3: (A, None)},
        "mean are no seed",
    ),
    "Tianshou's merged table beside its seeds": (
        {
            "sac/test_rew_2seeds.csv": table(
                "env_step,rew,rew:shaded,rew:seed_1_x/test_rew.csv,rew:seed_2_x/test_rew.csv",
                [(step, 0, 1, a, b) for step, a, b in BOTH],
            ),
            "sac/seed_1_x/test_rew.csv": table("env_step,rew,time", [(*p, 1) for p in A]),
            f"sac/seed_1_x/{EVENTS}": events(*tagged("test/rew", A), *tagged("train/rew", B)),
        },
        {1: (A, B), 2: (B, None)},
        "rew:shaded",
    ),
    "a restart that is marked": (
        {
            EVENTS: events(*tagged(EVAL, [*A[:2], (3000, -5), (4000, -9)])),
            LATER_EVENTS: events(*tagged(EVAL, A[2:]), began=1700090000, purge_step=2001),
        },
        {0: (A, None)},
        "drops 2 points",
    ),
    "a second job that goes on": (
        {
            EVENTS: events(*tagged(EVAL, A[:2])),
            LATER_EVENTS: events(*tagged(EVAL, A[1:]), began=2e9),
        },
        {0: (A, None)},
        "",
    ),
    "RLlib's mark of a restart": (
        {
            "progress.csv": table(
                "timesteps_total,episode_reward_mean,iterations_since_restore",
                [(1000, 10, 1), (2000, -1, 2), (2500, -1, 3), (2000, 30, 1), (3000, 50, 2)],
            )
        },
        {0: (None, A)},
        "drops 2 earlier rows",
    ),
    "RLlib's trial, whose events count iterations": (
        {
            "PPO/t/result.json": json_lines(RLLIB),
            "PPO/t/params.json": '{\n"lr": 0.1\n}',
            "PPO/experiment_state.json": '{"trial_data": [["a", "b"]], "stats": {"n": 1}}',
            f"PPO/t/{EVENTS}": events(
                *tagged("ray/tune/env_runners/episode_return_mean", enumerate([14, 38, 62], 1)),
                *tagged("ray/tune/num_env_steps_sampled_lifetime", enumerate([1e3, 2e3, 3e3], 1)),
            ),
        },
        {6: (A, B)},
        "node_ip",
    ),
    "W&B's count of calls": (
        {"w.csv": wandb({"r-1 - global_step": [1000, 2000, 3000], f"r-1 - {EVAL}": [10, 30, 50]})},
        {0: (A, None)},
        "",
    ),
    "W&B's history": (
        {"h.csv": table(f"_step,global_step,{EVAL}", [(n, *p) for n, p in enumerate(A)])},
        {0: (A, None)},
        "",
    ),
    "CleanRL's final episodes, which are numbered": (
        {
            f"runs/e__m__3__1700000000/{EVENTS}": events(
                *tagged("charts/episodic_return", [(400, 0), (400, 2), *EPISODES[1:]]),
                *tagged("eval/episodic_return", enumerate([5, 6, 7])),
            )
        },
        {3: (None, EPISODES)},
        "logged by a count",
    ),
    "a row for each episode of an evaluation": (
        {
            "a.csv": table(
                "step,episode,eval_return", [(s, n, v + n) for s, v in A for n in (-1, 1)]
            )
        },
        {0: (A, None)},
        "averaged",
    ),
    "workers that write a little out of order": (
        {EVENTS: events(*tagged(TRAIN, [(400, 1), (903, 2), (900, 2), (1500, 3)]))},
        {0: (None, [(400, 1), (900, 2), (903, 2), (1500, 3)])},
        "",
    ),
    "MLflow's deleted run, and its count of calls": (
        mlflow_run(
            1, {EVAL: enumerate([10, 30, 50]), "env_steps": enumerate([1e3, 2e3, 3e3])}, {"seed": 8}
        )
        | mlflow_run(2, {EVAL: B}, {"seed": 8}, "lifecycle_stage: deleted\n"),
        {8: (A, None)},
        "deleted",
    ),
}

# The files, and what the refusal must name.
REFUSED = {
    "two methods": (
        {f"x/{m}/seed_{s}/scores.csv": CSV_A for m in ("TD3", "SAC") for s in (0, 1)},
        "SAC, TD3",
    ),
    "two methods with other seeds": ({"td3_0.csv": CSV_A, "td3_mc_1.csv": CSV_B}, "TD3, TD3-MC"),
    "two methods of unknown names": (
        {f"x/{m}/{s}.csv": CSV_A for m in ("mine", "theirs") for s in "ab"},
        "mine, theirs",
    ),
    "two methods in a seed's folder": ({"seed_0/a.csv": CSV_A, "seed_0/b.csv": CSV_B}, "a.csv and"),
    "two methods of unknown names, with other seeds": (
        {f"x/{m}/seed_{s}.csv": CSV_A for s, m in enumerate(["ours", "ours", "base", "base"])},
        "x/base/seed_2, x/ours/seed_0",
    ),
    "two sizes, with other seeds": (
        {f"x/bs{size}/seed_{s}.csv": CSV_A for s, size in enumerate([64, 64, 256, 256])},
        "x/bs256/seed_2, x/bs64/seed_0",
    ),
    "scores that are named for their methods": (
        {"a.csv": table("step,ours_return_s0,base_return_s1", BOTH)},
        "ours_return, base_return",
    ),
    "means over seeds": ({"a.csv": table("step,eval_return,n_seeds", BOTH)}, "means over seeds"),
    "numbered returns": (
        {"a.csv": table("step,return_0,return_1,eval_return", [(*row, 1) for row in BOTH])},
        "may be seeds",
    ),
    "two tasks": ({"Ant-v5_0.csv": CSV_A, "Hopper-v5_1.csv": CSV_B}, "Ant-v5, Hopper-v5"),
    "two tasks by their monitors": (
        {"a/monitor.csv": monitor(A), "b/monitor.csv": monitor(B, env="Ant-v4")},
        "Leave out --env",
    ),
    "two settings": (
        {"x/lr=0.1,seed=1/a.csv": CSV_A, "x/lr=0.3,seed=2/a.csv": CSV_B},
        "lr .0.1, 0.3",
    ),
    "a table's own methods": (
        {"a.csv": table("step,return,algo", [(*p, "X") for p in A] + [(*p, "Y") for p in B])},
        "X, Y. Leave out --method",
    ),
    "an unknown column of runs": (
        {
            "a.csv": table(
                "step,return,arm",
                [(s, v, n) for s, *vs in BOTH for v, n in zip(vs, "xy", strict=True)],
            )
        },
        "for each arm",
    ),
    "a row with no seed": (
        {"a.csv": "step,return,seed\n1,1,1\n2,2,\n1,1,2\n"},
        "Line 3 has no seed",
    ),
    "one seed twice": (
        {f"runs/e__m__1__{time}/{EVENTS}": SB3_EVENTS for time in (1700000000, 1700090000)},
        "both seed 1",
    ),
    "two event files": (
        {EVENTS: events(*tagged(EVAL, A)), LATER_EVENTS: events(*tagged(EVAL, B[:2]), began=2e9)},
        "1700000000.*1700090000",
    ),
    "two event files whose episodes end at other steps": (
        {
            EVENTS: events(*tagged(TRAIN, A)),
            LATER_EVENTS: events(*tagged(TRAIN, EPISODES), began=2e9),
        },
        "two trainings",
    ),
    "a table and events that disagree": (
        {"x/evaluations.npz": evaluations(B), f"x/{EVENTS}": SB3_EVENTS},
        "two trainings",
    ),
    "progress and events that disagree in training": (
        {
            "x/progress.csv": table("time/total_timesteps,rollout/ep_rew_mean", A),
            f"x/{EVENTS}": events(*tagged("rollout/ep_rew_mean", B)),
        },
        "two trainings",
    ),
    "two trainings in one event file": ({EVENTS: events(*tagged(EVAL, A + B))}, "goes back"),
    "two trainings in one table": ({"a.csv": table("step,return", A + B)}, "line 5"),
    "two trainings whose episodes end at other steps": (
        {"a.csv": table("step,return", A + EPISODES)},
        "line 5",
    ),
    "a restart with no mark": ({"a.csv": table("step,return", A + B[1:])}, "line 5"),
    "a monitor that was appended to": ({"monitor.csv": monitor(A) + "8,100,1.25\n"}, "line 6"),
    "monitors of different days": (
        {"x/0.monitor.csv": monitor(A), "x/1.monitor.csv": monitor(B, began=90_000)},
        "different times",
    ),
    "an evaluation's monitor alone": ({"x/eval/monitor.csv": monitor(A)}, "evaluation's monitor"),
    "W&B's groups": (
        {
            "w.csv": wandb(
                {f"lr: 0.1 - {EVAL}{end}": [n] * 3 for n, end in enumerate(["", "__MIN", "__MAX"])}
            )
        },
        "groups",
    ),
    "only a mean and its deviation": (
        {"a.csv": table("env_step,rew,rew:shaded", BOTH)},
        "not the seeds",
    ),
    "a seed that would be lost": ({"x/seed_0/a.csv": CSV_A, "x/seed_1/a.csv": ""}, "seed_1.*empty"),
    "a score that would be lost": (
        {"x/monitor.csv": monitor(A), "x/eval.npy": npy(A)},
        "--step-interval",
    ),
}


@pytest.mark.parametrize("name", READ)
def test_each_training_is_one_run(name):
    files, expected, notice = READ[name]
    runs, notices = read(files)
    found = [(run.run.seed, (points(run).get(EVAL), points(run).get(TRAIN))) for run in runs]
    assert sorted(found) == sorted(expected.items())
    assert notice in "\n".join(notices)


@pytest.mark.parametrize("name", REFUSED)
def test_what_may_be_two_trainings_or_no_seed_is_refused(name):
    files, message = REFUSED[name]
    with pytest.raises(InvalidInput, match=message):
        read(files)


def test_a_named_score_is_the_evaluations_where_both_logs_have_it():
    files = {
        f"x/{name}.csv": table("frame,step,gain,fps", [(s, 1, v, 9) for s, v in curve])
        for name, curve in {"eval": A, "train": B}.items()
    }
    (run,), _ = read(files, step_column="frame", value_column="gain")
    assert (points(run)[EVAL], points(run)[TRAIN]) == (A, B)
    assert points(run).keys() == {EVAL, TRAIN, "eval/fps", "train/fps"}
    files["y/train.csv"] = files["x/train.csv"]
    (_, other), notices = read(files, step_column="frame", value_column="gain")
    assert points(other).keys() == {TRAIN, "fps"}
    assert "y/train.csv: gain comes from training" in notices[0]


def test_success_rates_and_the_running_mean_are_kept():
    files = {
        "evaluations.npz": evaluations(A, successes=[[True, False]] * 3),
        "monitor.csv": monitor(EPISODES),
        EVENTS: SB3_EVENTS,
    }
    (run,), _ = read(files)
    assert points(run)["eval/success_rate"] == [(step, 0.5) for step, _ in A]
    assert points(run)["rollout/ep_rew_mean"] == B


def test_mlflows_runs_keep_their_status_and_the_settings_that_differ():
    files = mlflow_run(1, {EVAL: A}, {"seed": 1, "lr": 0.1, "tau": 5, "log_dir": "a"})
    files |= mlflow_run(2, {EVAL: B}, {"seed": 1, "lr": 0.3, "tau": 5, "log_dir": "b"}, "status: 4")
    assert [(run.run.config, run.end.status) for run in read(files)[0]] == [
        ({"lr": "0.1"}, "succeeded"),
        ({"lr": "0.3"}, "failed"),
    ]


def test_a_notice_about_many_files_is_given_once():
    _, notices = read({f"seed_{seed}.csv": CSV_A for seed in range(50)})
    assert len(notices) == 1
    assert notices[0].startswith("seed_0.csv (and 49 more alike): return is taken as eval/return.")


def test_the_collected_hard_cases():
    """Each row of their table has a folder, the arguments, and the right result in words."""
    folder = real_logs("hard-imports")
    rows = re.findall(
        r"^\| `(.+?)` \|.+?\| `(.+?)` \| (.+?) \|", (folder / "README.md").read_text(), re.M
    )
    assert len(rows) >= 18
    for name, arguments, right in rows:
        path, *flags = shlex.split(arguments)
        options = {"method": None, "env": None}
        options |= {
            k[2:].replace("-", "_"): v for k, v in zip(flags[::2], flags[1::2], strict=True)
        }
        files = found_in(folder / name / path)
        if right.startswith("Refused"):
            wanted = re.findall("`(.+?)`", right.partition("The message")[2])
            with pytest.raises(InvalidInput, match=".*".join(wanted)):
                read(files, **options)
            continue
        runs, _ = read(files, **options)
        assert len(runs) == int(right.split()[0]), name
        for metric, curves in re.findall(r"`(\S+)` is([^`]+)", right):
            for run, curve in zip(runs, curves.split(";"), strict=True):
                expected = [(int(s), float(v)) for s, v in re.findall(r"\((\d+), (\S+)\)", curve)]
                assert points(run)[metric] == expected, name
                assert f"seed {run.run.seed}:" in curve or "seed" not in curve, name
