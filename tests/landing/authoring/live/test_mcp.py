import pytest
from mcp import Client

from landing.entrypoints.mcp import build_server
from tests.landing.authoring.live.apps import three

pytestmark = [pytest.mark.slow, pytest.mark.needs("npm"), pytest.mark.anyio]


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_an_agent_asks_answers_and_accepts_over_mcp(new_app):
    app = new_app("react")
    async with Client(build_server(app.project.path, "ada")) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        job = (await call("live_ask", place=app.line_of('"card"'), instruction="Bolder"))["id"]
        [request] = (await call("live_wait"))["requests"]
        answer = {"variants": three(request["input"]["markup"])}
        published = await call("job_answer", id=job, request=request["id"], answer=answer)
        assert (published["reason"], app.changed()) == ("choice", [])

        assert (await call("live_accept", id=job, variant=1))["state"] == "done"
    assert app.changed() == ["src/App.css", "src/App.jsx"]
