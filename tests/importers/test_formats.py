import pickle

import numpy as np
import pytest

from critlab import InvalidInput, limits
from critlab.importers.finding import find_files
from tests.helpers import real_logs
from tests.importers.helpers import events, found_in, only, points, read, saved

CLEAN = "step,return\n0,-1.5\n5000,1234.25\n10000,7\n"
POINTS = {"eval/return": [(0, -1.5), (5000, 1234.25), (10000, 7)]}
MONITOR = '#{"t_start": 100.0, "env_id": "Hopper-v3"}\nr,l,t\r\n1.5,10,1.0\r\n2.5,20,3.0\r\n'
ONE_EVENT, TWO_EVENTS = events(("score", 1, 5)), events(("score", 1, 5), ("score", 2, 6))
PROGRESS = (
    "rollout/ep_rew_mean,time/total_timesteps,train/loss,eval/mean_reward\n1,10,,\n2,20,0.5,9\n"
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ", "  ")),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\nStep;Return\n0;-1,5\n5.000;1.234,25\n10.000;7\n",
        'step,return\n0,−1.5\n"5,000","1,234.25"\n"10,000",7\n',
        'step,return\n0,"-1,5"\n5000,"1234,25"\n10000,7\n',
        "step;return\n0;-1,5\n5 000;1\u00a0234,25\n10 000;7\n",
        "My results, second try\nExported,2026\n\n" + CLEAN.replace("\n", "\n\n"),
        "Results,,\n,,\n" + CLEAN.replace("\n", ",\n") + ",,\n",
        ",step,return\n0,0,-1.5\n1,5e3,1234.25\n2,10000.0,7\n",
        CLEAN.replace("\n", "\n-,-\n", 1),
        "# step return\n0 -1.5\n5000 1234.25\n10000 7\n",
        "return,note,step\n7,ok,10000\nNA,,20\n-1.5,first try,0\n1234.25,,5000\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,1239.75\n",
        CLEAN.replace("-1.5", "(1.5)"),
        CLEAN.replace("-1.5", "－１．５"),
        "step,return\n10000,7\n5000,1234.25\n0,-1.5\n",
        '{"step": 0, "return": -1.5}\n\n// a note\n{"step": 5e3, "return": "1234.25"}\n'
        '{"step": 7000, "return": null}\n{"step": 10000, "return": 7}',
        "[[1.7e9, 0, -1.5], [1.7e9, 5000, 1234.25],\n[1.7e9, 10000, 7]]",
        '{"steps": [0, 5000, 10000], "returns": [-1.5, 1234.25, 7]}',
        "step,return\n0,-1.5\nstep,return\n5000,1234.25\n10000,7\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_points(text):
    assert only(text) == POINTS


@pytest.mark.parametrize(
    ("data", "message", "options"),
    [
        (
            "step,global_step,return\n1,0,-1.5\n2,5000,1234.25\n3,10000,7",
            "--step-column",
            {"step_column": "Global Step"},
        ),
        ("return\n-1.5\n1234.25\n7", "--step-interval", {"step_interval": 5000}),
        ("-1.5\n1234.25\n7", "--step-interval", {"step_interval": 5000}),
        (saved(np.save, [-1.5, 1234.25, 7]), "--step-interval", {"step_interval": "5e3"}),
        ("step,a,b\n0,-1.5,\n5000,1234.25,1\n10000,7,", "--value-column", {"value_column": "a"}),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(data, message, options):
    with pytest.raises(InvalidInput, match=message):
        only(data)
    assert only(data, **options)["eval/return"] == POINTS["eval/return"]


def test_a_column_that_is_skipped_is_named():
    _, notices = read({"a.csv": "step,return,loss\n0,1,(2.5)\n"})
    assert "loss holds no plain numbers" in notices[0]


def test_a_mark_that_could_be_either_is_not_guessed():
    with pytest.raises(InvalidInput, match="--decimal-mark"):
        only("step;return\n1;1,234\n")
    assert [only("step;return\n1;1,234\n", decimal_mark=m)["eval/return"] for m in ",."] == [
        [(1, 1.234)],
        [(1, 1234)],
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        ("step,return\n", "no header with numbers"),
        ("seed,1000,2000\n0,1,2\n1,3,4\n", "no header with numbers"),
        (CLEAN + "20000,oops\n", "Line 5 has 'oops'"),
        (CLEAN + "phase,two\n20000,1\n", "Line 5 has 'phase'"),
        (CLEAN + "20000,1,5\n", "Line 5 has 3 cells"),
        (CLEAN + "-1,1\n", "-1 is no step"),
        ('{"step": 0, "return": 1}\n{"step": 1, "return": 1}\n{"st\n', "Line 3 is cut off"),
        ("[[" * 10**4, "nested too deeply"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (pickle.dumps([1.0]), "pickled"),
        (saved(np.save, np.array([{}]), allow_pickle=True), "pickled"),
        (saved(np.savez, timesteps=[1], results=np.array([{}])), "pickled"),
        (saved(np.save, np.ones(50))[:-9], "cut off"),
        (saved(np.save, np.ones(50))[:30], "cut off"),
        (saved(np.savez, timesteps=[1], results=[[1]])[:-30], "cut off"),
        (saved(np.save, np.ones((2, 3))), "one curve per file"),
        (saved(np.savez, other=[1]), "no evaluations.npz"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_broken_file_is_refused_with_its_name_and_the_reason(data, message):
    with pytest.raises(InvalidInput, match=f"a.csv: .*{message}"):
        only(data, step_interval=1)


def test_an_oversized_import_is_refused(monkeypatch, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    with pytest.raises(InvalidInput, match="past the limit"):
        find_files([tmp_path])
    with pytest.raises(InvalidInput, match="unpacked bytes"):
        only(saved(np.savez_compressed, timesteps=[1], results=[[1]]))


def test_a_table_of_many_blocks_keeps_its_lines_and_its_decimal_mark():
    text = "step;return\n" + "".join(f"{2 * n};{n},5\n" for n in range(7000))
    assert only(text)["eval/return"] == [(2 * n, n + 0.5) for n in range(7000)]
    with pytest.raises(InvalidInput, match="Line 7002 has 'x'"):
        only(text + "7000;x\n")


def test_a_folder_gives_its_logs_once_and_no_hidden_copies(tmp_path):
    run = f"mlruns/0/{'a' * 32}"
    logs = ["s1/a.csv", "s1/result.json", "s1/events.out.tfevents.1", f"{run}/metrics/eval/return"]
    for name in [*logs, "s1/.ipynb_checkpoints/a.csv", "s1/model.zip", f"{run}/tags/user"]:
        (tmp_path / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "logs" / name).touch()
    found = find_files([tmp_path / "logs", tmp_path / "logs" / "s1" / ".." / logs[0]])
    assert sorted(found.files) == sorted(f"logs/{name}" for name in logs)
    assert found.others == [f"logs/{run}/tags/user", "logs/s1/model.zip"]


def test_each_formats_returns_get_their_own_names():
    assert only(MONITOR) == {"train/return": [(10, 1.5), (30, 2.5)]}
    assert only(PROGRESS) == {
        "train/return": [(10, 1), (20, 2)],
        "train/loss": [(20, 0.5)],
        "eval/return": [(20, 9)],
    }
    assert only(saved(np.savez, timesteps=[5, 9], results=[[1, 3], [4, 6]])) == {
        "eval/return": [(5, 2), (9, 5)]
    }
    spinning_up = only(
        "Epoch\tAverageEpRet\tAverageTestEpRet\tMaxTestEpRet\tTotalEnvInteracts\n1\t2\t3\t4\t50\n"
    )
    assert (spinning_up["train/return"], spinning_up["eval/return"]) == ([(50, 2)], [(50, 3)])
    download = "Wall time,Step,Value\n1.7e9,10,3\n"
    assert only(download, "run-PPO_1-tag-rollout_ep_rew_mean.csv") == {"train/return": [(10, 3)]}
    assert (
        only(download, "run-PPO_1-tag-eval_mean_reward.csv")
        == only(download)
        == {"eval/return": [(10, 3)]}
    )


def test_event_files_average_episodes_and_are_refused_when_damaged():
    data = events(
        ("charts/episodic_return", 1, 1), ("charts/episodic_return", 1, 2), ("loss", 3, 4)
    )
    (run,), notices = read({"events.out.tfevents.1": data})
    assert points(run) == {"train/return": [(1, 1.5)], "loss": [(3, 4)]}
    assert "averaged" in notices[0]
    with pytest.raises(InvalidInput, match="damaged after 1 record"):
        only(data[:60] + b"?" + data[61:], "events.out.tfevents.1")


@pytest.mark.parametrize(
    ("name", "whole", "rest"),
    [
        *(("x.tfevents", ONE_EVENT, TWO_EVENTS[len(ONE_EVENT) : end]) for end in (-1, -10, -30)),
        ("x.tfevents", ONE_EVENT, bytes(100)),
        ("a.csv", CLEAN, "150"),
        ("a.csv", CLEAN, "15000,1.5e-"),
        ("a.csv", "step,return,loss\n1,2,3\n", "2,"),
        ("monitor.csv", MONITOR, "3.5,"),
        ("monitor.csv", MONITOR, "3.5,10,"),
        ("a.jsonl", '{"step": 0, "return": 1}\n{"step": 1, "return": 1}\n', '{"st'),
        ("a.jsonl", '{"step": 0, "return": 1}\n', '{"step": 1, "ret'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_killed_writers_last_record_is_skipped_with_a_notice(name, whole, rest):
    (run,), notices = read({name: whole + rest})
    assert points(run) == only(whole, name)
    assert "cut off" in notices[0]


def test_a_wandb_export_has_one_run_per_name():
    head = '"Step","s1 - eval/return","s1 - eval/return__MIN","s1 - eval/return__MAX",'
    head += '"s2 - eval/return"\n'
    runs, _ = read({"w.csv": head + '"1","5","4","6",""\n"2","","","","7"\n'})
    assert [(run.run.seed, points(run)) for run in runs] == [
        (1, {"eval/return": [(1, 5)]}),
        (2, {"eval/return": [(2, 7)]}),
    ]


def test_a_folder_gives_one_run_per_seed():
    files = {}
    for seed in (3, 11):
        files[f"logs/seed_{seed}/0.monitor.csv"] = MONITOR
        files[f"logs/seed_{seed}/1.monitor.csv"] = MONITOR.replace("100.0", "101.0")
        files[f"logs/seed_{seed}/eval/evaluations.npz"] = saved(
            np.savez, timesteps=[5], results=[[seed]]
        )
    runs, _ = read(files, env=None)
    training = [(10, 1.5), (20, 1.5), (40, 2.5), (60, 2.5)]
    expected = {seed: {"train/return": training, "eval/return": [(5, seed)]} for seed in (3, 11)}
    assert {run.run.seed: points(run) for run in runs} == expected
    assert {run.run.env for run in runs} == {"Hopper-v3"}
    flat, _ = read({f"logs/seed{seed}.monitor.csv": MONITOR for seed in (0, 1)})
    assert [run.run.seed for run in flat] == [0, 1]
    assert [run.run.seed for run in read({"a.csv": "seed,step,return\n4,0,1\n5,0,2\n"})[0]] == [
        4,
        5,
    ]


@pytest.mark.parametrize(
    ("name", "metric", "count", "first", "last"),
    [
        (
            "sb3_sac_hopper.0.monitor.csv",
            "train/return",
            2315,
            (19, 14.586174),
            (999950, 1304.825209),
        ),
        (
            "sb3_sac_hopper.evaluations.npz",
            "eval/return",
            100,
            (10000, 13.400811),
            (1000000, 2278.969741),
        ),
        ("sb3_ppo.progress.csv", "train/return", 25, (2048, -20.229), (51200, -12.21)),
        ("events.out.tfevents.sb3_ppo", "train/return", 25, (2048, -20.229), (51200, -12.21)),
        ("spinup_td3.progress.txt", "eval/return", 9, (5000, 38.865997), (45000, 266.66974)),
    ],
)
def test_real_files(name, metric, count, first, last):
    found = only(real_logs(f"imports/{name}").read_bytes(), name)[metric]
    assert [len(found), *found[0], *found[-1]] == pytest.approx([count, *first, *last])


def test_real_files_with_several_runs_or_repeats():
    runs, _ = read(found_in(real_logs("imports/wandb_chart_export.csv")))
    assert [len(run.metrics["train/loss"].steps) for run in runs] == [
        51,
        57,
        166,
        150,
        128,
        386,
        118,
        128,
    ]
    repeated = dict(
        only(real_logs("imports/events.out.tfevents.duplicate_steps").read_bytes())["dup_steps/foo"]
    )
    assert (len(repeated), repeated[90]) == pytest.approx((200, 1.521034))
    runs, _ = read(found_in(real_logs("td3-halfcheetah")), step_interval=5000)
    assert [run.run.seed for run in runs] == list(range(10))
    assert points(runs[0])["eval/return"][-1] == pytest.approx((1_000_000, 10526.00868))
