import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import need_program
from tests.servers import CHROMIUM_FLAGS


@pytest.fixture(scope="module")
def browser():
    program = need_program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """Fails on a console error or a request to another host. A test may list `refusals`."""
    context = browser.new_context(viewport={"width": 1400, "height": 900}, timezone_id="Asia/Tokyo")
    page, problems = context.new_page(), []
    page.refusals = []
    page.set_default_timeout(60_000)
    own = ("http://127.0.0.1:", "blob:", "data:", "file:")
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    context.close()
    assert [text for text in problems if not any(part in text for part in page.refusals)] == []
