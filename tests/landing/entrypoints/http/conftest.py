from contextlib import ExitStack

import pytest

from tests.landing.entrypoints.http.site import Site


@pytest.fixture
def serve(project):
    """Call it once the project has a lane. Each server is stopped with the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Site(project, **options))


@pytest.fixture
def site(project, serve):
    """A lane with no checks, served."""
    project.start("")
    return serve()
