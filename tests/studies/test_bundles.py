"""A study leaves one critlab as a bundle, and enters another. Workers are played."""

import io
import json
import re
import zipfile

import pytest

from critlab import limits
from critlab.code.archive import Snapshot, SourceFile
from critlab.importers.bundle import Bundle
from critlab.records import Ended, Notice
from critlab.store import attempts
from tests.helpers import AWKWARD, add_group, add_run, get, post
from tests.studies.helpers import claim, finish, runs_of, train_all, trusting_api
from tests.studies.test_plans import BASE, TUNED, by_rate, noisy, plan, see_through

CODE = Snapshot({"walk.py": SourceFile(b"print(1)")})
OWN = {
    "method": "Walk",
    "command": "python walk.py {seed} {env} {config.pace}",
    "config": {"pace": 1},
}


def bundle_of(api, **view):
    """Figures are slow to draw, so they are blank unless a view is asked for."""
    with pytest.MonkeyPatch.context() as patch:
        if not view:
            patch.setattr("critlab.reports.exports.figure", lambda *_: (b"", ""))
        response = api.get("studies/s/export", params={"format": "bundle"} | view)
    assert response.status_code == 200, response.text
    return response.content


def send(api, data, path="imports", **form):
    return api.post(path, files={"files": ("s.zip", data)}, data=form)


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    with io.BytesIO() as buffer:
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return buffer.getvalue()


def without_ids(found):
    return re.sub(r"\b[a-k][0-9a-f]{11}\b", "ID", json.dumps(found))


def submit_again(api, data):
    bundle = Bundle("s.zip", io.BytesIO(data))
    for snapshot in bundle.snapshots():
        assert api.post("code", content=snapshot.to_zip()).is_success
    for spec in bundle.specs():
        post(api, "studies", spec.model_dump(mode="json", exclude_none=True))


def specs_of(api, study):
    return sorted(json.dumps(run["spec"], sort_keys=True) for run in runs_of(api, study))


def untidy_study(api):
    """With a grid, own code, a failure, a deletion, late seeds, and outside runs."""
    code = api.post("code", content=CODE.to_zip()).json()["hash"]
    spec = BASE | {"methods": ["TD3", "TD3-MC", OWN], "code": code}
    post(api, "studies", spec | {"grid": {"meta_lr": [1e-3, 1e-5]}})
    finish(api, claim(api), None)
    train_all(api, lambda spec: noisy(mc=20)({"algo": "", "variant": ""} | spec))
    api.delete(f"runs/{runs_of(api)[1]['id']}")
    post(api, "studies/s/runs", {"seeds": 4, "envs": ["Ant-v5"]})
    train_all(api, lambda spec: noisy(mc=20)({"algo": "", "variant": ""} | spec))
    add_group(api, "s", AWKWARD[0], [1, 2, 3], env="Ant-v5", config={"variant": AWKWARD[1]})
    add_run(api, "s", AWKWARD[0], [1, None], 7, "Ant-v5", more={"=loss": [0.1, 1e-300]})


def test_another_critlab_gives_the_same_points_scores_and_verdicts(trusting, api_on_both):
    untidy_study(trusting)
    data, away = bundle_of(trusting), api_on_both
    preview = send(away, data, "imports/preview").json()
    assert (len(preview["runs"]), get(away, "studies")["items"]) == (len(runs_of(trusting)), [])
    imported = send(away, data).json()
    for part in ("summary", "summary?score=final_mean&baseline=Walk", "aggregate"):
        there, here = (api.get(f"studies/s/{part}").json() for api in (away, trusting))
        assert without_ids(there) == without_ids(here)
    assert "better" in {each["verdict"] for each in get(away, "studies/s/summary")["comparisons"]}
    for theirs, ours in zip(runs_of(away), runs_of(trusting), strict=True):
        assert get(away, f"runs/{theirs['id']}/metrics") == get(
            trusting, f"runs/{ours['id']}/metrics"
        )
    assert get(away, "studies/s")["finished"]
    assert "Its code stays in the bundle" in imported["notices"][0]

    assert send(away, data).json()["already_there"] == len(runs_of(trusting))
    assert "a study of its own" in send(trusting, data).json()["message"]
    assert away.delete(f"imports/{imported['id']}").status_code == 204
    assert get(away, "studies")["items"] == get(away, "runs")["items"] == []


def test_it_trains_the_same_runs_again(trusting, tmp_path):
    untidy_study(trusting)
    trained = [each for each in specs_of(trusting, "s") if "total_steps" in each]
    with trusting_api(tmp_path / "away") as away:
        submit_again(away, bundle_of(trusting))
        assert specs_of(away, "s-rerun") == trained


def test_a_tuned_and_settled_study_keeps_its_looks_and_repeats_its_plan(trusting, api):
    post(trusting, "studies", TUNED | {"settle": {"max_seeds": 9, "margin": 2}})
    summary = see_through(trusting, by_rate)
    data = bundle_of(trusting)
    readme = members(data)["README.md"].decode()
    for said in (
        "with 3 seeds for each method and task, scored up to 1,000 environment steps",
        "the mean of its last 10 values of eval/return",
        "batches of 3, up to 9",
        "TD3 and TD3-MC had 6 trials of 2 seeds and 100 steps on each task",
    ):
        assert said in readme
    assert send(api, data).is_success
    assert without_ids(get(api, "studies/s/summary")) == without_ids(summary)

    submit_again(api, data)
    while not get(api, "studies/s-rerun")["finished"]:
        train_all(api, by_rate)
        plan(api)
    assert specs_of(api, "s-rerun") == specs_of(trusting, "s")


def test_its_figures_follow_the_view_and_its_data_is_whole(trusting):
    post(trusting, "studies", BASE | {"methods": ["TD3", "TD3-MC", "SAC"]})
    train_all(trusting, noisy(mc=20))
    files = members(bundle_of(trusting, hide="SAC", band="ci"))
    assert {f"figures/{name}.pdf" for name in ("curves", "boxes", "verdicts")} <= files.keys()
    assert b"SAC" not in files["table.tex"] + files["README.md"]
    assert b"95% confidence" in files["README.md"]
    assert b"No tuning was done" in files["README.md"]
    assert sum(name.startswith("points/") for name in files) == 9


def test_its_code_runs_only_under_the_usual_guard(trusting, api):
    code = trusting.post("code", content=CODE.to_zip()).json()["hash"]
    post(trusting, "studies", BASE | {"methods": ["TD3", OWN], "code": code, "settle": {}})
    train_all(trusting, lambda spec: 1.0 + spec["seed"])  # its planner adds seeds, now or soon
    assert send(api, bundle_of(trusting)).is_success
    for path, body in (("retry", None), ("runs", {"methods": ["SAC"]})):
        assert "takes no code" in post(api, f"studies/s/{path}", body, 403)["message"]
    plan(api)
    assert get(api, "studies/s")["counts"].keys() <= {"succeeded", "cancelled"}
    assert api.get(f"code/{code}").status_code == 404


def test_a_bundle_that_is_not_sound_is_refused_and_leaves_nothing(
    trusting, api, tmp_path, monkeypatch
):
    post(trusting, "studies", TUNED)
    see_through(trusting, by_rate)
    data = bundle_of(trusting)
    files = members(data)
    last = [name for name in files if name.startswith("points/")][-1]

    def edited(change):
        manifest = json.loads(files["bundle.json"])
        change(manifest)
        return zipped(files | {"bundle.json": json.dumps(manifest)})

    def first_trial(manifest):
        return manifest["arms"][0]["trials"]["Hopper-v5"][0]

    for said, broken in (
        ("is damaged", data[: len(data) // 2]),
        ("is no bundle", zipped({"progress.csv": "step,return"})),
        ("It is missing", zipped({k: v for k, v in files.items() if k != last})),
        ("1 steps and 0 values", zipped(files | {last: '{"a": {"steps": [1], "values": []}}'})),
        ("Upgrade critlab", edited(lambda m: m.update(format=3))),
        ("runs.0.id", edited(lambda m: m["runs"][0].update(id="../../outside"))),
        ("belies its spec", edited(lambda m: m["runs"][0].update(seed=5))),
        ("a seed twice", edited(lambda m: m["runs"].append(m["runs"][-1] | {"id": "x"}))),
        ("control character", edited(lambda m: m["runs"][0].update(error="\0"))),
        ("leaves its space", edited(lambda m: first_trial(m)["values"].update(command="ls"))),
    ):
        response = send(api, broken)
        assert (response.status_code, said in response.text) == (422, True), response.text
    assert get(api, "studies")["items"] == get(api, "imports")["items"] == []

    inside = {f"supplement/{name}": content for name, content in files.items()}
    assert send(api, zipped(inside | {"../stray": "x"}), study="zipped again").is_success
    assert not list(tmp_path.parent.rglob("stray"))
    monkeypatch.setattr(limits, "BUNDLE_BYTES", 1000)
    assert "past the limit" in send(api, data).text


def test_the_paragraph_claims_no_correction_for_a_single_comparison(trusting):
    for method in ("X", "X-MC"):
        add_group(trusting, "s", method, [1])
    readme = members(bundle_of(trusting))["README.md"].decode()
    assert "with 1 seed for each method" in readme
    assert "two-sided, at 5%." in readme


def test_no_message_takes_a_local_path_into_a_bundle(trusting):
    shortened = {
        "Install it in /home/ada/.venv/bin/python.": "Install it in [path].",
        'File "/home/ada b/lib/torch/nn.py", line 3': 'File "[path]/nn.py", line 3',
        "/Users/Ada B/gym/core.py:31: a warning": "[path]/core.py:31: a warning",
        "No such file: '/home/ada'": "No such file: '[path]'",
        r"in C:\Users\ada\data": "in [path]",
    }
    kept = "eval/return/mean of runs/a/b, 3 / 4, {checkpoint_dir}/a/b and https://example.org/a/b"
    text = "\n".join([*shortened, kept])
    post(trusting, "studies", BASE | {"methods": ["TD3"]})
    attempt, service = claim(trusting), trusting.app.state.service
    ended = Ended(run=attempt.run, outcome="lost", error=text)
    with service.database.write() as connection:
        records = [Notice(run=attempt.run, text=text), ended]
        attempts.report(connection, attempt, records, "", service.settings)
    runs = json.loads(members(bundle_of(trusting))["bundle.json"])["runs"]
    (run,) = (each for each in runs if each["id"] == attempt.run)
    assert [run["error"], *run["notices"]] == ["\n".join([*shortened.values(), kept])] * 2
    assert get(trusting, f"runs/{attempt.run}")["error"] == text
