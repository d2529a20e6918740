"""The page, in the words of somebody who uses it."""

import pytest
from playwright.sync_api import expect

IN_CHROMIUM = [pytest.mark.needs("chromium"), pytest.mark.slow]
SAFETY = {"SAFETY.md": "Ask first.\n"}


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def sign_in(page, site, route=""):
    page.goto(site.server.link(site.token("operator")))
    expect(page.locator(".role")).to_contain_text("operator")
    if route:
        page.goto(f"{site.url}/#/{route}")


def confirm(page, label, says, reason=None):
    """Press a button, read what it would do, and go ahead."""
    button(page, f"{label}…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(says)
    if reason:
        dialog.get_by_role("textbox").fill(reason)
    button(dialog, label).click()
