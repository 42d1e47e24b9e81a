import re
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import need_program, post
from tests.servers import CHROMIUM_FLAGS, ROOT, Lab, free_port, listening, until
from tests.web.helpers import HOST, OTHER_HOST, sign_in


@pytest.fixture(scope="module")
def browser():
    program = need_program("chromium")
    expect.set_options(timeout=60_000)
    names = f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP {OTHER_HOST} 127.0.0.1"
    flags = [*CHROMIUM_FLAGS, names, "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def new_page(browser):
    """Each fails on a console error or a request to another host. A test may list `refusals`."""
    opened = []
    own = re.compile(rf"(blob|data|file):|https?://(127\.0\.0\.1|{HOST}|{OTHER_HOST}):")

    def open_page(**options):
        usual = {"viewport": {"width": 1400, "height": 900}, "timezone_id": "Asia/Tokyo"}
        page = browser.new_context(**usual | options, ignore_https_errors=True).new_page()
        problems, page.refusals = [], []
        page.set_default_timeout(60_000)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: own.match(request.url) or problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        opened.append((page, problems))
        return page

    yield open_page
    for page, _ in opened:
        page.context.close()
    for page, problems in opened:
        assert [text for text in problems if not any(part in text for part in page.refusals)] == []


@pytest.fixture
def page(new_page):
    return new_page()


def _nginx(lab):
    """The manual's own block, over plain http and over TLS, and a second site beside it."""
    folder, ports = lab.folder, {name: free_port() for name in ("http", "https", "other")}
    manual = (ROOT / "docs" / "cluster.md").read_text()
    block = re.search(r"^```nginx\n(.*?)^```", manual, re.M | re.S)[1]
    block = block.replace("127.0.0.1:8000", f"127.0.0.1:{lab.port}")
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key"]
    command = [need_program("openssl"), "req", "-x509", *key, "-out", "cert", "-subj", "/CN=lab"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    scratch = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; events {{}}
        http {{
            access_log off; {" ".join(f"{each}_temp_path {folder}/nginx;" for each in scratch)}
            server {{
                listen 127.0.0.1:{ports["http"]}; listen 127.0.0.1:{ports["https"]} ssl;
                ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;
                {block}
                location = /favicon.ico {{ return 204; }}
            }}
            server {{ listen 127.0.0.1:{ports["other"]}; default_type text/html; return 200 Hi; }}
        }}""")
    lab.start([need_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"])
    until(lambda: listening(ports["other"]))
    return ports


@pytest.fixture(scope="package")
def team(tmp_path_factory):
    """A lab's critlab, with no worker, at `team.home` behind nginx."""
    with Lab(tmp_path_factory.mktemp("team"), token="the admin", read_token="a reader") as lab:
        lab.server = lab.serve()
        lab.ports = _nginx(lab)
        lab.home = f"http://{HOST}:{lab.ports['http']}/lab/rl/"
        lab.tokens = {"admin": "the admin", "reader": "a reader"}
        for name in ("first", "second"):
            lab.tokens[name] = post(lab.http, "tokens", {"name": name})["token"]
        yield lab


@pytest.fixture
def as_admin(team, page):
    page.refusals = ["Failed to load resource"]
    page.goto(team.home)
    sign_in(page, team.tokens["admin"])
