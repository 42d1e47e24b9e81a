"""Archives, and the formats that are read through their own libraries."""

import gzip
import importlib.util
import io
import json
import os
import sqlite3
import subprocess
import sys
import tarfile

import numpy as np
import pandas
import pytest

from critlab import InvalidInput, limits
from tests.importers.helpers import (
    EVAL,
    TRAIN,
    found_in,
    only,
    points,
    read,
    read_all,
    said,
    saved,
    table,
    zipped,
)

A, B = [(1000, 10), (2000, 30), (3000, 50)], [(1000, 14), (2000, 38), (3000, 62)]
STEPS, VALUES = map(list, zip(*A, strict=True))
CSV_A, CSV_B = (table("step,eval_return", curve).encode() for curve in (A, B))
SEEDS = {"logs/seed_3/a.csv": CSV_A, "logs/seed_4/a.csv.gz": gzip.compress(CSV_B)}
CLUTTER = {"logs/seed_3/model.zip": b"", "__MACOSX/logs/._a.csv": b"\0", "logs/.old/a.csv": CSV_B}


def tarred(files, mode):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
        (link := tarfile.TarInfo("logs/seed_5/a.csv")).type = tarfile.SYMTYPE
        link.linkname = "../seed_3/a.csv"
        archive.addfile(link)
    return file.getvalue()


def by_seed(files, **options):
    return {run.run.seed: points(run)[EVAL] for run in read(files, **options)[0]}


@pytest.mark.parametrize(
    "files",
    [
        {"logs.zip": zipped(SEEDS | CLUTTER)},
        {"x.tar": tarred(SEEDS | CLUTTER, "w")},
        {"x.tar.gz": tarred(SEEDS | CLUTTER, "w:gz")},
        {"seed_3.zip": zipped({"a.csv": CSV_A}), "seed_4.zip": zipped({"../../a.csv": CSV_B})},
        {"seed_3.csv.gz": gzip.compress(CSV_A), "seed_4.csv": CSV_B},
    ],
    ids=lambda files: next(iter(files)),
)
def test_an_archive_is_read_like_its_folder(files):
    assert by_seed(files) == {3: A, 4: B}


def test_what_an_archive_holds_besides_logs_is_accounted_for():
    account = read_all({"logs.zip": zipped(SEEDS | CLUTTER)}).account
    assert [use.file for use in account if use.why] == ["logs.zip/logs/seed_3/model.zip"]
    assert "holds no log files, only policy.pth" in said({"model.zip": zipped({"policy.pth": ""})})


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv.gz": gzip.compress(bytes(2**21))},
        {"a.zip": zipped({"a.csv": bytes(2**19 + 1), "b.csv": bytes(2**19)})},
        {"a.zip": zipped({"a.csv.gz": gzip.compress(bytes(2**21))})},
        {"a.tgz": tarred({"model.bin": bytes(2**21)}, "w:gz")},
        {f"{n}.csv.gz": gzip.compress(bytes(2**19)) for n in range(3)},
    ],
    ids=range(5),
)
def test_an_import_may_unpack_only_so_much(files, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    with pytest.raises(InvalidInput, match="unpacked bytes is past the limit"):
        read(files)


@pytest.mark.parametrize(
    ("name", "data"), [("a.csv.gz", gzip.compress(CSV_A)), ("a.zip", zipped(SEEDS))], ids=range(2)
)
def test_an_archive_that_is_cut_off_is_refused(name, data):
    with pytest.raises(InvalidInput, match=f"{name}: It is cut off or damaged"):
        read({name: data[:-9]})


FRAME = pandas.DataFrame({"step": STEPS, "eval_return": VALUES})


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.json", json.dumps({"xs": STEPS, "ys": VALUES, "lr": 0.1, "hidden": [64, 64]})),
        ("a.jsonl", json.dumps({"xs": STEPS, "ys": VALUES})),
        *(("a.json", FRAME.to_json(orient=each)) for each in ("columns", "split", "records")),
        ("a.parquet", FRAME.to_parquet()),
        ("a.parquet", FRAME.set_index("step").astype("float32").to_parquet()),
        ("a.parquet", FRAME.set_axis([7, 3, 5]).to_parquet()),
        ("a.parquet", pandas.DataFrame({"xs": [STEPS], "ys": [VALUES]}).to_parquet()),
        ("a.npz", saved(np.savez, steps=STEPS, returns=VALUES, gamma=0.9, weights=np.ones((3, 2)))),
    ],
    ids=range(10),
)
def test_columns_in_any_container_give_the_same_points(name, data):
    assert only(data, name) == {EVAL: A}


def test_lists_of_different_lengths_are_refused():
    assert "3 xs, and 2 ys" in said({"a.json": json.dumps([{"xs": STEPS, "ys": VALUES[:2]}])})


def test_sacreds_runs_have_their_seeds_settings_and_status():
    files = {"sacred/1/cout.txt": "t_env: 1000 | Episode: 8\n"}
    for number, (seed, lr, status) in enumerate([(81, 1, "COMPLETED"), (92, 2, "FAILED")], 1):
        numpy_values = [{"py/object": "numpy.float64", "value": value} for value in VALUES]
        own = {
            "config": {"seed": seed, "env": "sc2", "optimiser": {"lr": lr}},
            "run": {"status": status, "artifacts": [], "resources": []},
            "info": {"test_return_mean": numpy_values, "test_return_mean_T": STEPS},
            "metrics": {
                name: {"steps": STEPS, "values": [v for _, v in curve], "timestamps": ["x"] * 3}
                for name, curve in {"test_return_mean": A, "return_mean": B}.items()
            },
        }
        files |= {f"sacred/{number}/{name}.json": json.dumps(each) for name, each in own.items()}
    runs, _ = read(files, env=None)
    assert [(r.run.seed, r.run.env, r.run.config, r.end.status, points(r)) for r in runs] == [
        (81, "sc2", {"optimiser.lr": "1"}, "succeeded", {EVAL: A, TRAIN: B}),
        (92, "sc2", {"optimiser.lr": "2"}, "failed", {EVAL: A, TRAIN: B}),
    ]


def written_by(script, folder):
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "DO_NOT_TRACK": "true"}
    offline |= {"MLFLOW_DISABLE_TELEMETRY": "true", "HOME": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", f"CURVES = {{3: {A}, 4: {B}}}\n{script}"],
        cwd=folder,
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


MLFLOW = """
import mlflow
client = mlflow.MlflowClient("sqlite:///mlflow.db")
for seed, curve in [*CURVES.items(), (5, CURVES[3])]:
    run = client.create_run("0").info.run_id
    client.log_param(run, "seed", seed)
    client.log_param(run, "env_id", "Ant-v5")
    for step, value in curve:
        client.log_metric(run, "eval/return", value, step=step)
    client.set_terminated(run)
client.delete_run(run)
"""


@pytest.mark.slow
def test_a_database_that_mlflow_wrote(tmp_path):
    written_by(MLFLOW, tmp_path)
    before = (tmp_path / "mlflow.db").read_bytes()
    runs, notices = read(found_in(tmp_path / "mlflow.db"), env=None)
    assert {(r.run.seed, r.run.env): points(r)[EVAL] for r in runs} == {
        (3, "Ant-v5"): A,
        (4, "Ant-v5"): B,
    }
    assert "was deleted in MLflow" in notices[0]
    assert (tmp_path / "mlflow.db").read_bytes() == before


@pytest.mark.slow
def test_another_database_is_refused(tmp_path):
    (database := sqlite3.connect(tmp_path / "a.db")).execute("create table t (x)")
    database.close()
    assert "no such table: metrics" in said(found_in(tmp_path / "a.db"))


WANDB = """
import wandb
for seed, curve in CURVES.items():
    with wandb.init(config={"seed": seed, "algo": "TD3", "net": {"width": 64}}) as run:
        for step, value in curve:
            run.log({"global_step": step, "text": "x" * 40000, "h": wandb.Histogram([1, 2])})
            run.log({"eval": {"return": value}})
with wandb.init(config={"seed": 5, "algo": "TD3", "net": {"width": 64}}) as run:
    for step in (9, 19, 29):
        run.log({"eval/return": 1}, step=step)
"""


@pytest.mark.slow
def test_folders_that_wandb_wrote(tmp_path):
    written_by(WANDB, tmp_path)
    files = found_in(tmp_path / "wandb")
    runs, _ = read(files, method=None)
    assert {(r.run.seed, r.run.method, r.end.status): points(r) for r in runs} == {
        (3, "TD3", "succeeded"): {EVAL: A},
        (4, "TD3", "succeeded"): {EVAL: B},
        (5, "TD3", "succeeded"): {EVAL: [(9, 1), (19, 1), (29, 1)]},
    }
    data = max((path.read_bytes() for path in files.values() if path.suffix == ".wandb"), key=len)
    (killed,), notices = read({"a.wandb": data[: data.rindex(b"x" * 999)]})
    assert (len(killed.metrics[EVAL].steps), killed.end.status) == (2, "cancelled")
    assert "cut off" in notices[0]
    assert "damaged" in said({"a.wandb": data[:100] + bytes([data[100] ^ 1]) + data[101:]})


@pytest.mark.parametrize(
    ("start", "extra"), [(b"SQLite format 3\0", "mlflow"), (b":W&B", "wandb"), (b"PAR1", "parquet")]
)
def test_a_missing_library_is_named_as_an_extra(start, extra, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    for module in ("wandb", "wandb.proto", "pyarrow"):
        monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'critlab[{extra}]'" in said({"file": start})
