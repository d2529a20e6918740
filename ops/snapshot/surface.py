"""All that a program may rely on: places, such as a route or a command, and the items of each."""

import http.client
import json
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ops.snapshot import replies, shapes
from ops.snapshot.driver import PATIENCE, Driver

SURFACE = "surface.json"
Surface = dict[str, set[str]]
_Places = Iterator[tuple[str, Iterable[str]]]


def probe(python: Path) -> Any:
    # Isolated, so that it imports the release and not the code around the script.
    script = Path(__file__).with_name("probe.py")
    return json.loads(subprocess.check_output([python, "-I", script], timeout=PATIENCE))


def declared(lane: Driver) -> Surface:
    """What the program says of itself."""
    with lane.spawn("serve", "--port", 0, "--json") as web, lane.spawn("mcp") as mcp:
        places = [*_inside(probe(lane.python)), *_routes(web), *_tools(mcp)]
    places.append(("policy", shapes.of_schema(lane.ask("schema"))))
    return {place: set(items) - {""} for place, items in places}


def answered(lane: Driver) -> Surface:
    """What its commands reply. This uses up the lane."""
    return {place: items - {""} for place, items in replies.gather(lane).items()}


def _inside(found: Any) -> _Places:
    yield from ((f"command {name}", items) for name, items in found["commands"].items())
    yield from ((f"python {name}", items) for name, items in found["python"].items())
    yield from ((f"fields of {k}", shapes.of_reply(v)) for k, v in found["views"].items())
    yield from ((f"event {k}", shapes.of_reply(v)) for k, v in found["events"].items())


def _routes(web: "subprocess.Popen[str]") -> _Places:
    assert web.stdout
    address = json.loads(web.stdout.readline())
    yield "reply of landing serve", shapes.of_value(address)

    def get(path: str) -> str:
        connection = http.client.HTTPConnection(urlsplit(address["url"]).netloc, timeout=PATIENCE)
        connection.request("GET", path, headers={"Connection": "close"})
        with connection.getresponse() as response:
            return response.read().decode()

    yield "metrics", re.findall(r"(?m)^# TYPE (\w+)", get("/metrics"))
    api = json.loads(get("/openapi.json"))
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            name, takes = f"{method.upper()} {path}", list[str]()
            for each in route.get("parameters", ()):
                takes += shapes.of_schema(
                    each["schema"], api, key := f"{each['in']} {each['name']}"
                )
                takes += [f"needs {key}"] * each["required"]
            if body := route.get("requestBody"):
                takes += shapes.of_schema(_json_in(body), api, "body")
                takes += ["needs body"] * body.get("required", False)
            yield f"route {name}", takes
            for status, response in route["responses"].items():
                yield f"reply {status} of {name}", shapes.of_reply(_json_in(response), api)


def _json_in(message: Any) -> Any:
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _tools(mcp: "subprocess.Popen[str]") -> _Places:
    def send(method: str, **rest: object) -> Any:
        assert mcp.stdin
        assert mcp.stdout
        print(json.dumps({"jsonrpc": "2.0", "method": method, **rest}), file=mcp.stdin, flush=True)
        return json.loads(mcp.stdout.readline())["result"] if "id" in rest else None

    client = {"name": "snapshot", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send("initialize", id=1, params=hello)
    send("notifications/initialized")
    for tool in send("tools/list", id=2)["tools"]:
        yield f"tool {tool['name']}", shapes.of_schema(tool["inputSchema"])
        whole = send("resources/read", id=3, params={"uri": f"landing://replies/{tool['name']}"})
        schema = json.loads(whole["contents"][0]["text"])
        yield f"reply of tool {tool['name']}", shapes.of_reply(schema)


def write(surface: Surface, folder: Path) -> None:
    """Places with the same items share one entry, since dozens of them answer with a landing."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for place in sorted(surface):
        alike.setdefault(tuple(sorted(surface[place])), []).append(place)
    entries = [{"places": places, "items": items} for items, places in alike.items()]
    (folder / SURFACE).write_text(json.dumps(entries, indent=1) + "\n")


def read(folder: Path) -> Surface:
    entries = json.loads((folder / SURFACE).read_text())
    return {place: set(entry["items"]) for entry in entries for place in entry["places"]}


def broken(released: Surface, today: Surface) -> list[str]:
    """What is gone, and what a caller must now give that it did not have to."""
    faults = [f"{place} is gone" for place in released.keys() - today.keys()]
    for place in released.keys() & today.keys():
        old, new = released[place], today[place]
        faults += [f"{place} has lost {item}" for item in old - new if not _is_kept(item, new)]
        faults += [f"{place} now {item}" for item in new - old if _is_a_new_demand(item, old)]
    return sorted(faults)


def _is_kept(item: str, today: set[str]) -> bool:
    path, _, kind = item.partition(": ")
    if item.startswith("needs "):
        return True
    if not kind:  # It was null or empty.
        return _has_below(today, path)
    return kind.startswith('"') and f"{path}: string" in today


def _is_a_new_demand(item: str, released: set[str]) -> bool:
    """A new table may need what it likes."""
    table = item.removeprefix("needs ").rpartition(".")[0]
    return item.startswith("needs ") and (not table or _has_below(released, table))


def _has_below(items: set[str], path: str) -> bool:
    return any(item.startswith((f"{path}:", f"{path}.", f"{path}[")) for item in items)
