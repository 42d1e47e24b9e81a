"""The main path in Firefox, driven through Marionette."""

import json
import warnings

import pytest

from tests.helpers import add_group, need_program
from tests.servers import Process, find_program, free_port, listening, until
from tests.web.helpers import HOST

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its telnetlib
    from marionette_driver import By
    from marionette_driver.keys import Keys
    from marionette_driver.marionette import Marionette


@pytest.fixture
def firefox(tmp_path):
    program, port = find_program("firefox") or need_program("firefox-esr"), free_port()
    # Its own services are sent to a closed port, so it reaches nothing but the test's critlab.
    closed = {"http": "127.0.0.1", "ssl": "127.0.0.1"}
    closed |= dict.fromkeys(["http_port", "ssl_port"], free_port())
    proxy = closed | {"type": 1, "no_proxies_on": HOST, "failover_direct": False}
    preferences = {f"network.proxy.{name}": value for name, value in proxy.items()}
    preferences |= {"marionette.port": port, "network.dns.localDomains": HOST}
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items()]
    (tmp_path / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    process = Process(command, tmp_path / "firefox.log")
    try:
        until(lambda: listening(port))
        driver = Marionette("127.0.0.1", port)
        driver.start_session()
        driver.timeout.implicit = 60
        yield driver
        driver.delete_session()
    finally:
        process.stop(with_children=True)


def test_from_signing_in_to_a_verdict(team, firefox):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def shows(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        return until(lambda: text in firefox.execute_script(script, [selector]))

    firefox.navigate(f"{team.home}#/submit")
    find("[name=token]").send_keys(team.tokens["admin"], Keys.ENTER)
    find("[name=total_steps]").send_keys("30.000")
    find("[name=name]").send_keys("in Firefox")
    assert shows(".wrong", "mean 30000 or 30?")
    firefox.refresh()
    find("[name=total_steps]").send_keys(Keys.BACK_SPACE * 4, "k")
    assert shows("#preview", "10 runs, 300,000 steps")
    find("[name=name]").send_keys(Keys.ENTER)
    assert shows(".title", "10 queued")

    add_group(team.http, "in Firefox", "X", [1, 2, 3, 2])
    add_group(team.http, "in Firefox", "X-MC", [11, 12, 13, 12])
    assert shows("#verdicts", "better")
    assert find(".plot[data-name=curves] .scatterlayer path")
    firefox.find_element(By.XPATH, "//button[.='Cancel']").click()
    firefox.switch_to_alert().accept()
    assert shows(".title", "10 cancelled")
    find(".seed.succeeded").click()
    assert find(".plot[data-name=metrics] .scatterlayer path")
    firefox.go_back()
    assert shows("h1", "in Firefox")
    assert until(lambda: firefox.execute_script("return scrollY"))
    firefox.find_element(By.XPATH, "//button[.='Sign out']").click()
    assert find("[name=token]")
