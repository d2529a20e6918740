import json
import subprocess
import sys

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from landing.entrypoints.mcp import build_server
from tests.support.project import LANDING
from tests.support.proposals import proposal

pytestmark = pytest.mark.anyio

POLICY = """
[[check]]
name = "rate"
run = "echo checking the rate; grep -q 20 shop/tax.py"
"""
PROMPT = {"prompts/system.md": "Be kind.\n"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def shop(project):
    return project.start(POLICY)


@pytest.fixture
async def client(shop):
    async with Client(build_server(shop.path, "ada")) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def error(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return json.loads(result.content[0].text)["error"]


async def test_the_tools_are_the_agents_and_each_is_typed(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    reads, writes = (
        {"read", "plan", "status", "show", "wait", "logs", "job_show", "live_wait"},
        {"check", "submit", "propose", "capture", "cancel", "revert"}
        | {"refactor", "generate", "live_ask", "live_accept"}
        | {"job_answer", "job_resume", "job_cancel"},
    )

    assert set(tools) == reads | writes
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == reads
    assert all(tool.description and tool.output_schema["properties"] for tool in tools.values())
    assert "beforeDigest" in json.dumps(tools["propose"].input_schema)


async def test_the_list_of_tools_is_small_and_each_whole_schema_is_a_resource(shop, client):
    listed = await client.list_tools()
    resource = await client.read_resource("landing://replies/submit")
    schema = json.loads(resource.contents[0].text)

    assert len(json.dumps(listed.model_dump(by_alias=True, exclude_none=True))) < 12_000
    jsonschema.validate(await call(client, "propose", **proposal(shop, PROMPT)), schema)
    assert {"verification", "failure"} <= schema["properties"].keys()


async def test_an_agent_with_no_checkout_reads_plans_and_edits(shop, client):
    (entry,) = (await call(client, "read", path="prompts"))["entries"]
    file = await call(client, "read", path=entry["path"])
    edits = [{"old": "brief", "new": "kind"}]
    files = [{"path": file["path"], "beforeDigest": file["digest"], "edits": edits}]

    plan = await call(client, "plan", proposal={"title": "Soften", "files": files})
    assert [each["path"] for each in plan["verification"]["paths"]] == [file["path"]]
    checked = await call(client, "check", proposal={"title": "Soften", "files": files})
    assert checked["verdict"] == "pass"
    assert shop.status().landings == ()
    await call(client, "propose", title="Soften", files=files)
    shop.run()

    now = await call(client, "read", path=file["path"])
    assert (file["content"], now["content"]) == ("Be brief.\n", "Be kind.\n")
    edits[0]["new"] = "curt"
    stale = await error(client, "propose", title="Harden", files=files)
    assert stale["digests"] == {file["path"]: now["digest"]}
    assert (await call(client, "status", brief=True))["landings"] == [
        {"id": 1, "state": "landed", "reason": None, "title": "Soften"}
    ]


async def test_each_result_equals_the_command_lines(shop, client):
    def cli(*arguments):
        return shop.cli(*arguments, "--json").json

    shop.branch("broken", {"shop/tax.py": "RATE = 0\n"})
    shop.branch("later", {"README.md": "Later.\n"})

    assert await call(client, "plan", ref="broken") == cli("plan", "broken")
    assert await call(client, "submit", ref="broken", priority=2) == cli("show", 1)
    assert await call(client, "propose", **proposal(shop, PROMPT), agent="bo") == cli("show", 2)
    assert await call(client, "submit", ref="later", after=2) == cli("show", 3)
    assert await call(client, "cancel", id=3) == cli("cancel", 3)
    shop.run()
    assert await call(client, "wait", id=1) == cli("wait", 1)
    assert await call(client, "show", id=2) == cli("show", 2)
    assert await call(client, "logs", id=1, limit=40) == cli("logs", 1, "--limit", 40)
    assert await call(client, "revert", id=2) == cli("revert", 2)
    assert await call(client, "status", agent="ada") == cli("status", "--agent", "ada")
    assert await error(client, "cancel", id=2) == cli("cancel", 2)["error"]
    assert [
        (each.state, each.agent, each.priority, each.after) for each in map(shop.show, (1, 2, 3, 4))
    ] == [
        ("rejected", "ada", 2, None),
        ("landed", "bo", 0, None),
        ("cancelled", "ada", 0, 2),
        ("queued", "ada", 0, None),
    ]


async def test_a_wrong_call_is_explained_and_does_nothing(shop, client):
    misnamed = await error(client, "submit", branch="tune")
    mistyped = await error(client, "show", id="latest")
    malformed = await error(client, "propose", title="T", files=[{"path": "a"}])

    assert (misnamed["code"], "ref" in misnamed["next"]) == ("usage", True)
    assert (mistyped["code"], "`id`" in mistyped["message"]) == ("usage", True)
    assert malformed["code"] == "invalid-proposal"
    assert (await error(client, "capture"))["code"] == "no-workspace"
    assert (await error(client, "generate", brief=" ", into="site"))["code"] == "empty-brief"
    assert (await error(client, "live_wait", timeout=0))["code"] == "no-request"
    assert (await error(client, "approve", id=1))["code"] == "usage"
    assert (await error(client, "show", id=10**30))["code"] == "unknown-landing"
    assert shop.status().landings == ()


async def test_a_repository_with_no_lane_is_an_answer_not_a_dead_server(project):
    async with Client(build_server(project.path)) as client:
        assert (await error(client, "status"))["code"] == "not-initialised"
        project.start("")
        assert (await call(client, "status"))["landings"] == []


async def test_the_command_serves_on_stdio_even_a_path_that_is_not_utf8(shop):
    odd = "skills/caf\udce9.md"
    shop.branch("odd", {odd: "x"})
    arguments = [*LANDING[1:], "-C", str(shop.path), "mcp", "--agent", "ada"]

    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        plan = await client.call_tool("plan", {"ref": "odd"})
        queued = await call(client, "propose", **proposal(shop, PROMPT))
        waiting = await call(client, "wait", id=queued["id"], timeout=0)

    assert json.loads(plan.content[0].text)["verification"]["paths"][0]["path"] == odd
    assert plan.structured_content["verification"]["paths"][0]["path"] == r"skills/caf\udce9.md"
    assert (waiting["agent"], waiting["done"]) == ("ada", False)
    assert "not running" in waiting["next"]


def test_a_long_wait_holds_up_neither_other_calls_nor_the_exit(shop):
    landing = shop.submit("tune", PROMPT)
    server = shop.spawn("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(method, params, **id):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **id}
        print(json.dumps(message), file=server.stdin, flush=True)

    hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "test", "version": "1"}}
    send("initialize", {**hello, "capabilities": {}}, id=1)
    assert "instructions" in json.loads(server.stdout.readline())["result"]
    send("notifications/initialized", {})
    send("tools/call", {"name": "wait", "arguments": {"id": landing, "timeout": 3600}}, id=2)
    send("tools/call", {"name": "show", "arguments": {"id": landing}}, id=3)

    assert json.loads(server.stdout.readline())["id"] == 3
    server.communicate(timeout=60)
    assert server.returncode == 0
