"""Runs by their settings: the search, and columns, on SQLite and on Postgres."""

import pytest

from tests.helpers import add_run, get, post
from tests.studies.helpers import STUDY, patch

CONFIGS = {
    "a": {"lr": 0.001, "net.depth": 2, "act": "ReLU", "flag": True},
    "b": {"lr": "1e-4", "net.depth": 10, "act": "tanh", "flag": False},
    "c": {"lr": 0.02, "act": "leaky relu", "seed": 7},
    "d": {"lr": "auto"},
}
TAGS = {"a": ["rl"], "b": ["ctrl", "rebuttal (ICML)"]}
FOUND = {
    "a": ["lr=0.001", "lr=1e-3", "LR == 1E-3", "lr=0,001", "config.lr=.001", "tag:rl", "act=relu"],
    "b": ["lr<1e-3", "net.depth>9", "flag=false", 'tag:"rebuttal (ICML)"', "lr<1 act=TANH"],
    "c": ["lr>1e-3", 'act="leaky relu"', "config.seed=7", "seed=2"],
    "d": ["lr=auto"],
    "ab": ["lr<=1e-3", "net.depth>=2", "return<2"],
    "bcd": ["lr!=0.001"],
    "abcd": ["lr<", "method=M"],
    "": ["lr=0.0011", "absent!=1", "tag:r", "act=%", "act=';--"],
}


@pytest.fixture
def api(api_on_both):
    for seed, (name, config) in enumerate(CONFIGS.items()):
        own = {"name": name, "config": config, "tags": TAGS.get(name, [])}
        add_run(api_on_both, "own", "m", [5, 9 - seed, seed], seed, **own)
    return api_on_both


def names(api, **query):
    return "".join(run["name"] for run in get(api, "runs", study="own", **query)["items"])


def test_terms_compare_numbers_as_numbers_and_tags_whole(api):
    for meant, searches in FOUND.items():
        for search in searches:
            assert names(api, search=search, sort="name") == meant, search
    refused = api.get("runs", params={"search": "lr<small"})
    assert (refused.status_code, "not a number" in refused.text) == (422, True)


def test_built_in_settings_are_found_whether_given_or_default(api):
    post(api, "studies", STUDY | {"grid": {"actor_lr": [1e-3, 3e-4]}, "base": {"tags": ["paper"]}})
    counts = {"actor_lr<1e-3": 4, "gamma=0.99": 8, "hidden=[400, 300]": 8, "meta_lr>0": 4}
    for search, count in (counts | {"actor_lr=3e-4 td3-mc seed=1": 1, "tag:paper": 8}).items():
        assert get(api, "runs", search=search)["total"] == count, search
    assert [each["name"] for each in get(api, "studies", search="tag:paper")["items"]] == ["s"]
    assert get(api, "_choices") == {
        "methods": ["TD3", "TD3-MC", "m"],
        "envs": ["Hopper-v5", "Task"],
    }


def test_columns_are_read_and_sort_the_whole_list(api):
    columns = ["setting:net.depth", "last:eval/return", "max:eval/return", "min:absent"]
    (run,) = get(api, "runs", search="tag:ctrl", columns=columns)["items"]
    assert run["columns"] == dict(zip(columns, [10, 1, 8, None], strict=True))
    assert names(api, sort="setting:lr") == "bacd"
    assert names(api, sort="-setting:net.depth", limit=2) == "ba"
    assert names(api, sort="max:eval/return", offset=1) == "cba"
    assert names(api, sort="-last:eval/return") == "dcba"


def test_notes_are_markdown_that_runs_nothing(api):
    notes = "**why** <script>go()</script> [a](javascript:go()) ![b](http://elsewhere.test/b.png)"
    study = patch(api, "studies/own", notes=notes)
    page = get(api, f"_notes/studies/{study['id']}")["html"]
    assert "<strong>why</strong> &lt;script&gt;" in page
    assert not any(part in page for part in ("<script", 'href="javascript', "<img"))
