"""Headless Chromium, and pages that fail their test by throwing or by breaking their security policy."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.timing import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@contextmanager
def page_in(browser, **options):
    """A page with storage of its own. The options are those of Playwright's `new_context`."""
    faults = []
    context = browser.new_context(**options)
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    try:
        yield page
    finally:
        context.close()
    assert not faults


def reset_page(page):
    """Makes the page ready for another test, and returns how wide its content was."""
    width = page.evaluate("document.documentElement.scrollWidth")
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.context.clear_cookies()
    return width
