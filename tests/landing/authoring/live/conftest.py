import itertools
import shutil

import pytest

from tests.landing.authoring.live.apps import PATIENCE, App, install

_numbers = itertools.count()


@pytest.fixture(scope="session")
def packages(tmp_path_factory, pytestconfig):
    return install(pytestconfig.cache.mkdir("npm"), tmp_path_factory.mktemp("apps"))


@pytest.fixture
def new_app(packages):
    """An app for this test alone, with no dev server yet."""
    apps = []

    def make(name, policy=""):
        apps.append(App(packages, name, f"{name}-{next(_numbers)}", policy))
        return apps[-1]

    yield make
    for app in apps:
        app.close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def served(packages):
    """One dev server for each framework."""
    apps = {}
    yield apps
    for app in apps.values():
        app.close()


@pytest.fixture
def live_app(packages, served):
    """An app with its dev server and `landing live`. It is as committed again after the test."""
    used = []

    def start(name):
        if name not in served:
            served[name] = App(packages, name, f"{name}-{next(_numbers)}")
            served[name].serve()
        used.append(app := served[name])
        return app.start()

    yield start
    for app in used:
        app.reset()
