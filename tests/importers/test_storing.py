import pytest
from sqlalchemy import func, select

from critlab.store import imports, tables
from tests.helpers import add_run, get
from tests.importers.helpers import EVAL, table, zipped

CURVE = table("step,return", [(0, -1.5), (5000, 1234.25), (10000, 7)])
LONGER = CURVE + "20000,1\n"


def upload(api, files, path="imports", **fields):
    files = [("files", each) for each in (files.items() if isinstance(files, dict) else files)]
    return api.post(path, data={"study": "s", "method": "m", "env": "e"} | fields, files=files)


def rows(api):
    with api.app.state.service.database.read() as connection:
        kinds = (tables.studies, tables.arms, tables.imports, tables.runs, tables.chunks)
        return [connection.scalar(select(func.count()).select_from(kind)) for kind in kinds]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(imports, "RUNS_PER_BATCH", 2)
    monkeypatch.setattr(imports, "CHUNKS_PER_BATCH", 2)
    monkeypatch.setattr(imports, "PAUSE_SECONDS", 0)


def test_an_import_is_all_or_nothing_and_a_repeat_adds_nothing(api):
    assert upload(api, [("a.csv", CURVE), ("a.csv", "")]).status_code == 422
    assert rows(api) == [0] * 5
    assert upload(api, {"a.csv": CURVE}).json()["points"] == 3
    again = upload(api, [("a.csv", CURVE.replace(",", ";")), ("a.csv", LONGER)]).json()
    assert (again["already_there"], len(again["run_ids"])) == (1, 1)
    found = [
        (r["seed"], r["status"], r["step"], r["last_return"]) for r in get(api, "runs")["items"]
    ]
    assert found == [(1, "succeeded", 20000, 1), (0, "succeeded", 10000, 7)]


def test_a_log_that_has_grown_does_not_silently_become_a_second_seed(api):
    (run,) = upload(api, {"seed_3.csv": CURVE}).json()["run_ids"]
    refused = upload(api, {"seed_3.csv": LONGER})
    assert (refused.status_code, run in refused.text) == (409, True)
    upload(api, {"a.csv": CURVE})
    assert "count twice" in upload(api, {"a.csv": LONGER}).json()["notices"][-1]


def test_a_preview_shows_the_runs_and_stores_nothing(api):
    upload(api, {"x/a.csv": CURVE})
    before = rows(api)
    files = {"x/a.csv": CURVE, "x/b.csv": LONGER, "x/std.csv": CURVE}
    preview = upload(api, files, "imports/preview").json()
    assert [run.pop("already_there") for run in preview["runs"]] == [True, False]
    assert preview["runs"][1] == {
        "name": "x/b",
        "method": "m",
        "config": {},
        "env": "e",
        "seed": 1,
        "files": ["x/b.csv"],
        "score": EVAL,
        "score_column": "return",
        "step_column": "step",
        "first_step": 0,
        "last_step": 20000,
        "points": 4,
    }
    assert "x/std.csv is skipped" in preview["notices"][0]
    assert rows(api) == before


@pytest.mark.usefixtures("small_batches")
def test_undoing_removes_an_imports_own_runs_and_at_last_its_study(api_on_both):
    api = api_on_both
    first = upload(api, {f"seed_{seed}.csv": CURVE for seed in range(5)}).json()
    second = upload(api, {"a.csv": CURVE}, method="other").json()
    listed = get(api, "imports", study="s")["items"]
    assert [(each["id"], each["runs"]) for each in listed] == [(second["id"], 1), (first["id"], 5)]
    assert api.delete(f"imports/{first['id']}").status_code == 204
    assert (get(api, "studies/s")["run_ids"], rows(api)) == (second["run_ids"], [1] * 5)
    assert api.delete(f"imports/{first['id']}").status_code == 404
    api.delete(f"imports/{second['id']}")
    assert rows(api) == [0] * 5
    logged = add_run(api, "s", "m", [1])
    api.delete(f"imports/{upload(api, {'a.csv': CURVE}).json()['id']}")
    assert get(api, "studies/s")["run_ids"] == [logged]


@pytest.mark.usefixtures("small_batches")
def test_an_import_is_unseen_while_it_is_written_and_swept_if_it_fails(api_on_both, monkeypatch):
    api, seen = api_on_both, []

    def fail(*_):
        seen.append((rows(api)[3:], get(api, "runs")["items"], get(api, "studies")["items"]))
        raise OSError

    monkeypatch.setattr(imports, "show", fail)
    with pytest.raises(OSError):  # noqa: PT011
        upload(api, {f"seed_{seed}.csv": CURVE for seed in range(5)})
    assert (seen, rows(api)) == ([([5, 5], [], [])], [0] * 5)

    monkeypatch.setattr(imports, "withdraw", lambda *_: None)  # as when its process is killed
    with pytest.raises(OSError):  # noqa: PT011
        upload(api, {"a.csv": CURVE})
    assert rows(api) == [0, 0, 1, 1, 1]
    monkeypatch.setattr(imports, "ABANDONED_SECONDS", -1)
    imports.sweep(api.app.state.service.database)
    assert rows(api) == [0] * 5


def test_an_import_may_have_more_than_a_thousand_files(api):
    imported = upload(api, {f"seed_{seed}.csv": CURVE for seed in range(1001)}).json()
    assert (len(imported["run_ids"]), imported["points"]) == (1001, 3003)


def test_a_zip_of_logs_needs_a_study_and_an_unknown_option_is_refused(api):
    files = {"logs.zip": zipped({"seed_1.csv": CURVE})}
    assert "give --study" in upload(api, files, study="").text
    assert upload(api, files, value_colum="return").status_code == 422
    assert upload(api, files).json()["account"][0]["read_as"] == EVAL


def test_an_exported_exclusion_is_kept(api):
    head = "run,method,env,seed,status,settings,metric,step,value,excluded"
    rows = [(n, "m", "e", n, "succeeded", "", EVAL, 0, n, why) for n, why in enumerate(["", "ECC"])]
    ids = upload(api, {"points.csv": table(head, rows)}).json()["run_ids"]
    assert [get(api, f"runs/{run}")["excluded"] for run in ids] == [None, "ECC"]


def test_an_undone_import_leaves_no_trace_in_the_history(api):
    add_run(api, "s", "other", [1, 2], env="e")
    before = get(api, "studies/s/summary")["history"]
    imported = upload(api, {f"seed_{n}.csv": LONGER + f"30000,{n}\n" for n in range(3)}).json()
    api.delete(f"runs/{imported['run_ids'][0]}")
    assert get(api, "studies/s/summary")["history"] != before
    api.delete(f"imports/{imported['id']}")
    assert get(api, "studies/s/summary")["history"] == before


@pytest.mark.parametrize(
    "text",
    [
        '{"step": 0, "return": 1, "\\ud800": "x"}\n{"step": 5, "return": 2}\n',
        '{"step": 0, "\\ud800": 1, "b": 1}\n{"step": 5, "\\ud800": 2}\n',
        '{"step": 0, "return": 1, "run": "\\u0000"}\n{"step": 5, "return": 2}\n',
        '{"artifacts": [], "resources": []}',
    ],
    ids=range(4),
)
def test_odd_json_gives_no_server_error(api, text):
    for path in ("imports/preview", "imports"):
        assert upload(api, {"a.json": text}, path).status_code in (200, 201, 422)
