"""A program that writes the runs of mlflow.db, in its working folder, to runs.jsonl.

MLflow takes seconds and much memory to load, and changes the logging of its process. So the service
runs this file, and never imports it.
"""

import contextlib
import json
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

_URI = "sqlite:///mlflow.db"


def _client() -> Any:
    import mlflow
    import mlflow.db

    with contextlib.closing(sqlite3.connect("mlflow.db")) as database:
        # MLflow would add its tables to any other database, and find no runs in them.
        database.execute("select run_uuid from metrics limit 1")
    try:
        return mlflow.MlflowClient(_URI)
    except mlflow.MlflowException:  # an earlier MLflow wrote it
        mlflow.db.commands(["upgrade", _URI], standalone_mode=False)
        return mlflow.MlflowClient(_URI)


def _all(search: Any, *arguments: Any, **options: Any) -> Iterator[Any]:
    page = search(*arguments, **options)
    yield from page
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        yield from page


def _runs() -> Iterator[dict[str, Any]]:
    from mlflow.entities import ViewType

    client = _client()
    for experiment in _all(client.search_experiments, view_type=ViewType.ALL):
        for run in _all(
            client.search_runs,
            [experiment.experiment_id],
            run_view_type=ViewType.ALL,
            order_by=["attributes.start_time"],
        ):
            metrics = {}
            for name in run.data.metrics:
                history = client.get_metric_history(run.info.run_id, name)
                in_order = sorted(history, key=lambda point: (point.timestamp, point.step))
                metrics[name] = [(point.step, point.value) for point in in_order]
            yield {
                "id": run.info.run_id,
                "name": run.info.run_name,
                "status": run.info.status,
                "deleted": "deleted" in (run.info.lifecycle_stage, experiment.lifecycle_stage),
                "parameters": run.data.params,
                "metrics": metrics,
            }


if __name__ == "__main__":
    try:
        with open("runs.jsonl", "w") as file:
            file.writelines(f"{json.dumps(run)}\n" for run in _runs())
    except Exception as error:
        print(str(error).partition("\n")[0].rstrip("."))
        sys.exit(1)
