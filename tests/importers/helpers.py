"""Small files in the forms that other tools write, and what the importer makes of them."""

import io
import json
import zipfile

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from critlab import InvalidInput
from critlab.importers.assembly.runs import read_runs
from critlab.importers.finding import find_files
from critlab.schemas.outside import ImportOptions
from critlab.spec.values import parse

EVAL, TRAIN = "eval/return", "train/return"
EVENTS = "events.out.tfevents.1700000000.host.7.0"
LATER_EVENTS = "events.out.tfevents.1700090000.host.8.0"


def read_all(files, tasks=(), **options):
    files = [
        (name, data.encode() if isinstance(data, str) else data) for name, data in files.items()
    ]
    given = parse(ImportOptions, {"study": "s", "method": "m", "env": "e"} | options)
    return read_runs(files, given, tasks)


def read(files, **options):
    """The runs and the notices."""
    return read_all(files, **options)[:2]


def said(files, **options):
    """The question, or else the notices."""
    try:
        return "\n".join(read(files, **options)[1])
    except InvalidInput as error:
        return str(error)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def found_in(path):
    return find_files([path]).files


def pairs(metrics):
    return {
        k: list(zip(s.steps.tolist(), s.values.tolist(), strict=True)) for k, s in metrics.items()
    }


def points(run):
    return pairs(run.metrics)


def only(data, name="a.csv", **options):
    (run,), _ = read({name: data}, **options)
    return points(run)


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def events(*records, began=1700000000, purge_step=None):
    """Of (tag, step, value)."""
    writer = RecordWriter(file := io.BytesIO())
    written = [Event(wall_time=began, file_version="brain.Event:2")]
    if purge_step is not None:
        written.append(Event(step=purge_step, session_log={"status": "START"}))
    for tag, step, value in records:
        written.append(Event(step=step, summary={"value": [{"tag": tag, "simple_value": value}]}))
    for event in written:
        writer.write(event.SerializeToString())
    return file.getvalue()


def tagged(tag, curve):
    return [(tag, step, value) for step, value in curve]


def table(head, rows):
    return "".join(f"{line}\n" for line in [head, *(",".join(map(str, row)) for row in rows)])


def json_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def monitor(curve, began=100.0, env="Hopper-v4"):
    lengths = np.diff([step for step, _ in curve], prepend=0)
    rows = [(value, length, step) for (step, value), length in zip(curve, lengths, strict=True)]
    return f"#{json.dumps({'t_start': began, 'env_id': env})}\n" + table("r,l,t", rows)


def evaluations(curve, **more):
    steps, values = zip(*curve, strict=True)
    return saved(np.savez, timesteps=steps, results=[[v - 1, v + 1] for v in values], **more)


def mlflow_run(number, metrics, params, meta="lifecycle_stage: active\nstatus: 3\n"):
    folder = f"mlruns/0/{number:032x}"
    files = {f"{folder}/params/{name}": str(value) for name, value in params.items()}
    for name, curve in metrics.items():
        files[f"{folder}/metrics/{name}"] = "".join(f"17000 {v} {step}\n" for step, v in curve)
    return files | {f"{folder}/meta.yaml": meta}
