import re

from playwright.sync_api import expect

from tests.servers import until

# Other names than localhost, to which a browser gives none of its trust. They lead to loopback.
HOST, OTHER_HOST = "lab.test", "elsewhere.test"


def plot(page, name, expression):
    """A value from a figure, once it is drawn and the value is truthy."""
    element = f"document.querySelector('.plot[data-name={name}]')"
    return until(lambda: page.evaluate(f"(p => p?._fullLayout && ({expression}))({element})"))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def field(page, name):
    return page.locator(f"[name='{name}']")


def fill(page, **values):
    for name, value in values.items():
        field(page, name).fill(str(value))


def problem(page, name):
    """What stands beside a wrong field."""
    return page.locator(".field", has=field(page, name)).get_by_role("alert")


def from_menu(page, menu, item):
    page.locator("summary", has_text=menu).click()
    page.locator(".menu[open]").get_by_text(item).click()


def downloaded(page, locator):
    with page.expect_download() as download:
        locator.click()
    return download.value


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def opened_id(page, kind):
    page.wait_for_url(re.compile(f"#/{kind}/"))
    return page.url.rpartition("/")[2]


def fits(page, width):
    return until(lambda: page.evaluate("document.documentElement.scrollWidth") <= width)
