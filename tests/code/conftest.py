from tests.web.conftest import browser, new_page, page  # noqa: F401
