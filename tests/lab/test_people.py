import re

import pytest
from sqlalchemy import select
from starlette.testclient import TestClient

from critlab.api import work
from critlab.api.app import create_app
from critlab.settings import Settings
from critlab.store import tables
from tests.helpers import add_run, get, post
from tests.studies.helpers import STUDY, train_all

RUN = {"algo": "td3", "env": "Pendulum-v1"}
COMMAND = {"method": "Mine", "command": "true", "env": "e"}


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


class People:
    """A service, which `as_` calls as one person or another."""

    def __init__(self, api):
        self.api, self.tokens = api, {"holder": "full", "reader": "read"}

    def as_(self, name):
        self.api.headers.pop("authorization", None)
        self.api.headers.update(bearing(self.tokens[name]) if name in self.tokens else {})
        return self.api

    def add(self, name, **rights):
        self.tokens[name] = post(self.as_("holder"), "tokens", {"name": name} | rights)["token"]


def guarded(settings):
    settings = settings.model_copy(update={"token": "full", "read_token": "read"})
    return TestClient(create_app(settings), "http://lab.test/api/v1")


@pytest.fixture
def people(tmp_path):
    with guarded(Settings(data_dir=tmp_path)) as api:
        yield People(api)


ANYONE, READERS, WRITERS, OWNER, HOLDER = (
    {"nobody", "revoked", "reader", "guest", "other", "owner", "holder"},  # and never "cluster"
    {"reader", "guest", "other", "owner", "holder"},
    {"other", "owner", "holder"},
    {"owner", "holder"},
    {"holder"},
)
TABLE = {"files": ("a.csv", "step,return\n0,1\n9,2\n")}
IMPORT = {"data": {"study": "s", "method": "m", "env": "e"}, "files": TABLE}
# Who may call each route, and a request that is valid, aimed at what `owner` has.
RULES = {
    "GET /healthz": (ANYONE | {"cluster"}, {}),
    "GET /session": (ANYONE, {}),
    "POST /session": (ANYONE, {"json": {"token": "read"}}),
    "DELETE /session": (ANYONE, {}),
    "GET /tokens": (HOLDER, {}),
    "POST /tokens": (HOLDER, {"json": {"name": "new"}}),
    "DELETE /tokens": (HOLDER, {"params": {"name": "new"}}),
    "DELETE /tokens/{name}": (HOLDER, {}),
    "POST /code": (OWNER, {"content": b"not a zip"}),  # `other` lacks the right to run code
    "DELETE /code/{code}": (WRITERS, {}),  # of a snapshot that is not there
    "PUT /runs/{run}/files/{path}": (OWNER, {"content": b"x"}),
    "DELETE /runs/{run}/files/{path}": (OWNER, {}),
    "POST /studies/{study}/confirm/preview": (OWNER, {}),
    "POST /runs": (WRITERS, {"json": RUN}),
    "POST /runs/external": (OWNER, {"json": {"study": "s", "method": "m", "env": "e"}}),
    "POST /runs/{run}/metrics": (OWNER, {"json": {}}),
    "POST /runs/{run}/finish": (OWNER, {}),
    "POST /runs/{run}/cancel": (OWNER, {}),
    "POST /runs/{run}/retry": (OWNER, {}),
    "POST /runs/{run}/extend": (OWNER, {"json": {"total_steps": 5}}),
    "POST /runs/{run}/video": (OWNER, {}),
    "PATCH /runs/{run}": (OWNER, {"json": {"notes": "x"}}),
    "DELETE /runs/{run}": (OWNER, {}),
    "POST /imports": (OWNER, IMPORT),
    "POST /imports/preview": (OWNER, IMPORT),
    "DELETE /imports/{imported}": (OWNER, {}),
    "POST /studies": (OWNER, {"json": STUDY}),
    "POST /studies/preview": (OWNER, {"json": STUDY}),
    "POST /studies/{study}/runs": (OWNER, {"json": {"seeds": 2}}),
    "POST /studies/{study}/runs/preview": (OWNER, {"json": {"seeds": 2}}),
    "POST /studies/{study}/extend": (OWNER, {"json": {"total_steps": 5}}),
    "POST /studies/{study}/confirm": (OWNER, {}),
    "POST /studies/{study}/cancel": (OWNER, {}),
    "POST /studies/{study}/retry": (OWNER, {}),
    "PATCH /studies/{study}": (OWNER, {"json": {"notes": "x"}}),
    "DELETE /studies/{study}/checkpoints": (OWNER, {}),
    "DELETE /studies/{study}/arms/{arm}": (OWNER, {}),
    "DELETE /studies/{study}": (OWNER, {}),
    **dict.fromkeys(
        [
            *(f"GET /{path}" for path in ("metrics", "workers", "envs", "presets", "methods")),
            *(f"GET /{path}" for path in ("imports", "code/{code}", "code/{code}/archive")),
            *(f"GET /{path}" for path in ("runs", "runs/{run}", "studies", "studies/{study}")),
            *(f"GET /runs/{{run}}/{part}" for part in ("files", "files/{path}")),
            *(f"GET /runs/{{run}}/{p}" for p in ("metrics", "log", "policy", "video", "video.mp4")),
            *(
                f"GET /{subject}/{part}"
                for subject in ("compare", "studies/{study}")
                for part in ("summary", "aggregate", "curves", "boxes", "export")
            ),
        ],
        (READERS, {}),
    ),
}


@pytest.mark.slow
def test_every_route_admits_those_whom_its_rule_names_and_no_others(people):
    for name, rights in [("owner", {"run_code": True}), ("guest", {"read_only": True})]:
        people.add(name, **rights)
    for name in ("other", "revoked", "spare"):
        people.add(name)
    people.add("cluster", worker=True)
    people.as_("holder").delete("tokens/revoked")
    paths = people.api.app.openapi()["paths"]
    routes = {
        f"{verb.upper()} {path.removeprefix('/api/v1')}": path
        for path, verbs in paths.items()
        for verb in verbs
    }
    assert routes.keys() == RULES.keys()

    def owned():
        api = people.as_("owner")
        api.delete("studies/s")
        study = post(api, "studies", STUDY)
        ids = {"run": study["run_ids"][0], "arm": study["arms"][0]["id"], "study": "s"}
        imported = api.post("imports", **IMPORT).json()["id"]
        return ids | {"imported": imported, "name": "spare", "code": "0" * 12, "path": "a"}

    ids = owned()
    for route, path in routes.items():
        allowed, request = RULES[route]
        verb = route.split()[0]
        for who in sorted(ANYONE | {"cluster"}, key=allowed.__contains__):
            people.api.cookies.clear()
            url = "http://lab.test" + re.sub("{(.*?)}", lambda name: ids[name[1]], path)  # noqa: B023
            status = people.as_(who).request(verb, url, **request).status_code
            refusal = 401 if who in ("nobody", "revoked") else 403
            assert status not in (401, 403) if who in allowed else status == refusal, (route, who)
            assert status < 500, (route, who)
            if verb == "DELETE" and who in allowed:
                ids = owned()


def test_a_workers_token_and_a_persons_open_none_of_each_others_routes(people):
    people.add("cluster", worker=True)
    people.add("person", run_code=True)
    for route in work.router.routes:
        (verb,), path = route.methods, re.sub("{.*?}", "x", route.path)
        answers = {
            who: people.as_(who).request(verb, path).status_code
            for who in ("nobody", "reader", "person", "cluster")
        }
        assert answers.pop("cluster") in (404, 422), route
        assert answers == {"nobody": 401, "reader": 403, "person": 403}, route
    for path in ("openapi.json", "studies/x/_page", "work", "workers", "work/%2E%2E/runs"):
        assert people.as_("cluster").get(path).status_code in (403, 404), path
    post(people.as_("nobody"), "session", {"token": people.tokens["cluster"]}, status=403)
    post(people.as_("holder"), "tokens", {"name": "both", "worker": True, "run_code": True}, 422)
    listed = get(people.as_("holder"), "tokens")["items"]
    assert {each["name"]: each["worker"] for each in listed} == {"cluster": True, "person": False}


def test_a_token_is_shown_once_stored_hashed_and_ends_at_once_with_its_sessions(settings):
    with guarded(settings) as api, guarded(settings) as second_process:
        people = People(api)
        people.add("Zoë")
        token = people.tokens["Zoë"]
        assert token not in people.as_("holder").get("tokens").text
        assert post(second_process, "session", {"token": f" {token}\n"})["name"] == "Zoë"
        (cookie,) = second_process.cookies.values()
        with api.app.state.service.database.read() as connection:
            stored = str(
                [connection.execute(select(t)).all() for t in tables.metadata.sorted_tables]
            )
        assert "Zoë" in stored
        assert (token in stored, cookie in stored) == (False, False)
        run = post(second_process, "runs", RUN)
        assert run["owner"] == "Zoë"

        assert api.delete("tokens/Zoë").status_code == 204
        assert second_process.get("runs").status_code == 401
        assert second_process.get("runs", headers=bearing(token)).status_code == 401
        people.add("Zoë")
        assert second_process.get("runs").status_code == 401
        assert post(people.as_("Zoë"), f"runs/{run['id']}/cancel")["status"] == "cancelled"


@pytest.mark.parametrize("name", ["admin", "Reader", "ADA", "", "a\nb"])
def test_a_name_that_is_taken_or_no_name_is_refused(people, name):
    people.add("ada")
    refused = people.as_("holder").post("tokens", json={"name": name})
    assert refused.json()["problems"][0]["field"] == "name"


def test_a_service_without_a_token_gives_none_and_asks_for_none(api):
    assert "CRITLAB_TOKEN" in post(api, "tokens", {"name": "ada"}, status=409)["message"]
    assert get(api, "session").items() >= {"needs_token": False, "role": "write"}.items()


def test_running_code_is_a_right_of_the_token(people):
    people.add("ada")
    people.add("bo", run_code=True)
    assert "--run-code" in post(people.as_("ada"), "runs", COMMAND, status=403)["message"]
    method = {"method": "Mine", "command": "true"}
    post(people.as_("ada"), "studies", STUDY | {"methods": [method]}, status=403)
    post(people.as_("ada"), "studies", STUDY)
    post(people.as_("ada"), "studies/s/runs", {"methods": [method]}, status=403)
    run = post(people.as_("bo"), "runs", COMMAND)["id"]
    post(people.api, f"runs/{run}/cancel")
    people.as_("holder").delete("tokens/bo")
    people.add("bo")
    post(people.as_("bo"), f"runs/{run}/retry", status=403)


def test_what_planners_and_the_holder_add_to_a_study_belongs_to_its_owner(people):
    people.add("ada")
    post(people.as_("ada"), "studies", STUDY | {"settle": {"max_seeds": 4}})
    post(people.as_("holder"), "runs", RUN)
    add_run(people.api, "s", "outside", [1, 2])
    train_all(people.api)
    assert {run["owner"] for run in get(people.api, "runs", study="s")["items"]} == {"ada"}
    assert get(people.api, "runs", owner="admin")["total"] == 1
    assert [each["name"] for each in get(people.api, "studies", owner="ada")["items"]] == ["s"]
    assert get(people.api, "studies", owner="admin")["items"] == []


def test_one_persons_idempotency_key_is_not_anothers(people):
    people.add("ada")
    key = {"Idempotency-Key": "k"}
    made = [post(people.as_(who), "runs", RUN, headers=key) for who in ("holder", "ada", "ada")]
    assert made[0]["id"] != made[1]["id"] == made[2]["id"]


def test_a_repeated_cancel_does_not_undo_a_later_retry(api):
    run, key = post(api, "runs", RUN)["id"], {"Idempotency-Key": "k"}
    post(api, f"runs/{run}/cancel", headers=key)
    post(api, f"runs/{run}/retry")
    post(api, f"runs/{run}/cancel", headers=key)
    assert get(api, f"runs/{run}")["status"] == "queued"


def test_signing_out_or_changing_the_token_ends_a_session_and_each_service_has_its_own(tmp_path):
    settings = Settings(data_dir=tmp_path / "a")
    with guarded(settings) as api, guarded(Settings(data_dir=tmp_path / "b")) as neighbour:

        def signed_in(service):
            cookie = service.post("session", json={"token": "full"}).headers["set-cookie"]
            service.cookies.clear()
            return cookie.partition(";")[0]

        first, second, theirs = signed_in(api), signed_in(api), signed_in(neighbour)
        assert first.partition("=")[0] != theirs.partition("=")[0]
        api.delete("session", headers={"Cookie": f"{first}; {theirs}"})
        assert api.get("runs", headers={"Cookie": first}).status_code == 401
        assert api.get("runs", headers={"Cookie": f"{theirs}; {second}"}).status_code == 200
        assert neighbour.get("runs", headers={"Cookie": theirs}).status_code == 200
    with TestClient(create_app(settings.model_copy(update={"token": "new"}))) as changed:
        assert changed.get("/api/v1/runs", headers={"Cookie": second}).status_code == 401
