"""Somebody at a browser."""

from contextlib import suppress

from playwright.sync_api import Error, expect

from tests.landing.authoring.live.apps import PATIENCE
from tests.support.project import until


class Person:
    def __init__(self, browser, app):
        self.context = browser.new_context(reduced_motion="reduce")
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page, self.app, self.missed = self.context.new_page(), app, []
        self.page.on("response", lambda got: got.status == 404 and self.missed.append(got.url))
        self.bar = self.page.get_by_role("region", name="Live variants")
        self.cards = self.page.locator("landing-live").get_by_role("alert")

    def open(self):
        self.page.goto(self.app.url)
        expect(self.bar).to_be_visible()
        return self

    def leave(self):
        """Closing a page while its dev server reloads it can hang. The browser closes them all."""
        for _ in range(10):  # A reload swallows a navigation that is under way.
            with suppress(Error):
                self.page.goto("about:blank", wait_until="commit", timeout=3000)
                return

    def count(self):
        """Give the page a state, once it has come alive."""
        counter = self.page.locator("#count")
        until(lambda: counter.click() or counter.inner_text() != "0", PATIENCE)
        self.page.evaluate("window.isSamePage = true")
        return counter.inner_text()

    def is_on_the_same_page(self):
        return self.page.evaluate("window.isSamePage === true")

    def button(self, name):
        return self.bar.get_by_role("button", name=name, exact=True)

    def shown(self, selector):
        return self.page.locator(f"{selector}:visible")

    def pick(self, element):
        self.button("Pick an element").click()
        box = element.bounding_box()
        self.page.mouse.click(box["x"] + 3, box["y"] + 3)

    def say(self, label, instruction):
        self.bar.get_by_role("textbox", name=label).fill(instruction)
        self.page.keyboard.press("Enter")

    def show(self, name):
        self.bar.get_by_role("radio", name=name, exact=True).check()

    def until(self, condition):
        """The page goes on while it waits."""
        return until(lambda: self.page.wait_for_timeout(200) or condition(), PATIENCE)

    def sees(self, job, *states):
        self.until(lambda: self.app.states(job) == list(states))
