"""Lists, names, notes, tags and the archive, on SQLite and on Postgres."""

import numpy as np
import pytest
from sqlalchemy import update

from critlab.store import tables
from tests.helpers import AWKWARD, add_run, get, post
from tests.studies.helpers import STUDY, claim, finish, train_all


@pytest.fixture
def api(api_on_both):
    return api_on_both


def patch(api, path, status=200, **changes):
    response = api.patch(path, json=changes)
    assert response.status_code == status, response.text
    return response.json()


def listed(api, field="name", path="runs", **query):
    return [each[field] for each in get(api, path, **query)["items"]]


def test_search_and_sort_cover_every_run_in_any_case_and_alphabet(api):
    names = ["Ärger", "zebra", "ΟΔΟΣ", "apple", "Straße", "Banana", "50%", None]
    for value, name in enumerate(names):
        tags = ["Ablation-v2"] if name == "apple" else []
        add_run(api, "Übung" if value else "b", "m", [value % 5], name=name, tags=tags, seed=value)
    post(api, "runs", {"algo": "td3", "env": "Pendulum-v1", "name": "queued"})
    found = {"ärger": "Ärger", "A\u0308RG": "Ärger", "οδος": "ΟΔΟΣ", "STRASSE": "Straße"}
    for words, name in (found | {"ablation": "apple", "%": "50%", "üb ZEB": "zebra"}).items():
        assert listed(api, search=words) == [name], words
    by_name = ["50%", "apple", "Ärger", "Banana", "queued", "Straße", "zebra", "ΟΔΟΣ"]
    assert listed(api, sort="name") == [*by_name, None]
    assert listed(api, sort="-name") == [*by_name[::-1], None]
    assert listed(api, "last_return", sort="-return") == [4, 3, 2, 2, 1, 1, 0, 0, None]
    assert listed(api, "study", sort="study", limit=2) == ["b", "Übung"]
    assert listed(api, sort="status", limit=1) == ["queued"]
    page = get(api, "runs", sort="name", offset=2, limit=2)
    assert ([run["name"] for run in page["items"]], page["total"]) == (by_name[2:4], 9)
    totals = [get(api, "runs", search="übung", offset=skip)["total"] for skip in (0, 99)]
    assert totals == [7, 7]
    assert listed(api, path="studies", sort="-runs") == ["Übung", "b"]
    assert listed(api, path="studies", search="üB") == ["Übung"]
    assert api.get("runs?sort=name&cursor=3").status_code == 422


def test_names_that_folding_makes_far_longer_are_stored_and_found(api):
    long = "".join(map(chr, np.random.default_rng(0).integers(0xAC00, 0xD7A3, 200)))  # Hangul
    add_run(api, "s", long, [1], name=long, env=long)
    assert listed(api, method=long, env=long, search=long[-3:], sort="name") == [long]


def test_a_list_shows_what_sets_a_grids_runs_apart(api):
    post(api, "studies", STUDY | {"methods": ["TD3"], "seeds": 1, "grid": {"tau": [0.1, 0.2]}})
    assert listed(api, "arm_label") == ["TD3 tau=0.2", "TD3 tau=0.1"]


def test_a_run_is_renamed_tagged_and_archived_and_still_counts(api):
    run = post(api, "studies", STUDY | {"base": {"tags": ["old"]}})["run_ids"][0]
    train_all(api)
    changes = {"name": AWKWARD[0], "notes": "two\nLINES", "tags": ["Neu"], "archived": True}
    assert patch(api, f"runs/{run}", **changes).items() >= changes.items()
    assert run not in listed(api, "id")
    assert run in listed(api, "id", study="s")
    for query in ({"tag": "Neu"}, {"search": "neu lines"}, {}):
        assert listed(api, "id", archived="true", **query) == [run]
    assert listed(api, "id", archived="true", tag="old") == []
    assert [row["n"] for row in get(api, "studies/s/summary")["rows"]] == [2, 2]
    assert post(api, f"runs/{run}/extend", {"total_steps": 2e6}).items() >= changes.items()
    assert patch(api, f"runs/{run}", name="", notes=None)["tags"] == ["Neu"]
    for wrong in ({"notes": "a\0"}, {"priority": 10**6}, {"owner": "x"}, {"tags": ["a\nb"]}):
        (problem,) = patch(api, f"runs/{run}", 422, **wrong)["problems"]
        assert problem["field"].startswith(*wrong)


def test_a_renamed_study_is_still_read_at_its_old_addresses(api):
    study = post(api, "studies", STUDY)["id"]
    post(api, "studies", STUDY | {"name": "other"})
    patch(api, "studies/s", name="second")
    assert "now named 'second'" in patch(api, "studies/s", 409, notes="lost")["message"]
    changed = patch(api, "studies/second", name="a/third", notes="why", tags="x, y")
    assert changed["tags"] == ["x", "y"]
    assert {get(api, f"studies/{name}")["id"] for name in ("s", "second", "a/third")} == {study}
    assert len(get(api, "studies/s/summary")["rows"]) == 2
    again = post(api, "studies/preview", STUDY)
    assert (again["new_runs"], "'a/third'" in again["notices"][0]) == (4, True)
    for name, status in (("other", 409), ("", 422), (None, 422)):
        patch(api, "studies/a/third", status, name=name)
    patch(api, "studies/other", name="s")
    assert (
        get(api, "studies/s")["id"] != study == patch(api, f"studies/{study}", name="second")["id"]
    )
    patch(api, "studies/second", archived=True)
    assert (listed(api, path="studies"), set(listed(api, "study"))) == (["s"], {"s"})
    assert listed(api, path="studies", archived="true", search="WHY") == ["second"]


def test_elapsed_time_leaves_out_the_pause_before_an_extension(api):
    run = post(api, "runs", {"algo": "td3", "env": "Pendulum-v1"})["id"]

    def go_back(seconds, *columns):
        earlier = {name: tables.runs.c[name] - seconds for name in columns}
        with api.app.state.service.database.write() as connection:
            connection.execute(update(tables.runs).values(earlier))

    attempt = claim(api)
    go_back(240, "started_at", "running_since")
    finish(api, attempt)
    go_back(900, "started_at", "finished_at")
    post(api, f"runs/{run}/extend", {"total_steps": 2e6})
    claim(api)
    go_back(1000, "running_since")
    assert 1240 <= get(api, f"runs/{run}")["elapsed_seconds"] < 1540
