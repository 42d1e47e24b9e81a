import pytest
from starlette.testclient import TestClient

from critlab.api.app import create_app
from critlab.settings import Settings

RUN = {"algo": "td3", "env": "Pendulum-v1"}


@pytest.fixture
def guarded(tmp_path):
    app = create_app(Settings(data_dir=tmp_path, token="full", read_token="read"))
    with TestClient(app, "http://lab.test") as client:
        yield client


@pytest.mark.parametrize("path", ["openapi.json", "studies/x/_page", "runs/x/_figure", "nothing"])
def test_what_the_document_leaves_out_needs_the_token_too(guarded, path):
    cookie = f"{guarded.app.state.service.cookie_name}=x"
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": cookie}):
        assert guarded.get(f"/api/v1/{path}", headers=headers).status_code == 401
    reader = {"Authorization": "Bearer read"}
    assert guarded.get(f"/api/v1/{path}", headers=reader).status_code in (200, 404)


def test_signing_in_gives_a_cookie_that_scripts_and_other_sites_cannot_use(guarded):
    assert guarded.post("/api/v1/session", json={"token": "wrong"}).status_code == 401
    cookie = guarded.post("/api/v1/session", json={"token": "full"}).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=strict" in cookie, "full" in cookie) == (
        True,
        True,
        False,
    )
    assert guarded.post("/api/v1/runs", json=RUN).status_code == 201
    assert (
        guarded.post("/api/v1/runs", json=RUN, headers={"Sec-Fetch-Site": "same-site"}).status_code
        == 403
    )
    guarded.delete("/api/v1/session")
    assert guarded.get("/api/v1/runs").status_code == 401


def test_a_cookie_expires(guarded, monkeypatch):
    monkeypatch.setattr("critlab.people.SESSION_SECONDS", -1)
    cookie = guarded.post("/api/v1/session", json={"token": "full"}).headers["set-cookie"]
    assert (
        guarded.get("/api/v1/runs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401
    )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test:8000"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Origin": "http://localhost"}, 201),
        ({"Origin": "http://proxy.test", "X-Requested-With": "critlab"}, 201),
        ({"Sec-Fetch-Site": "same-site", "X-Requested-With": "critlab"}, 403),
        ({"Host": "[::1]:8000"}, 201),
    ],
)
def test_loopback_needs_no_token_but_refuses_other_hosts_and_sites(api, headers, status):
    assert api.post("runs", json=RUN, headers=headers).status_code == status


def test_no_site_is_allowed_to_add_a_header(api):
    asked = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
    refused = api.options("runs", headers=asked)
    assert refused.status_code == 403
    assert "access-control-allow-origin" not in refused.headers


def test_pages_have_a_content_security_policy_and_only_static_files_are_served(api):
    assert "default-src 'self'" in api.get("http://localhost/").headers["content-security-policy"]
    assert api.get("http://localhost/static/%2e%2e/report.py").status_code == 404


def test_listening_beyond_loopback_needs_a_token(lab):
    assert "CRITLAB_TOKEN" in lab.cli("serve", "--host", "0.0.0.0", "--port", 0, status=1)
    assert "still write" in lab.cli("serve", "--port", 0, status=1, CRITLAB_READ_TOKEN="read")
