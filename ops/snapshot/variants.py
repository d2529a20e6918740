"""A scene of `landing live`, in which this script stands in for the page."""

import json
import shutil
import socket
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit

from ops.snapshot.driver import PATIENCE, Driver, SnapshotError, until

_APP = {
    "site/vite.config.js": "export default {};\n",
    "site/index.html": "<html>\n<body>\n<h1>Tea</h1>\n</body>\n</html>\n",
}
_ANSWER = {"variants": [{"label": "Louder", "markup": "<h1>Tea!</h1>"}]}


def live_variants(lane: Driver) -> None:
    lane.commit(_APP, "Add a site")
    site = lane.repo / "site"
    subprocess.run(
        ["npm", "install", "--silent", "--no-save", "--prefix", site, "postcss@8"], check=True
    )
    (answer := lane.cues / "input").write_text(json.dumps(_ANSWER))
    with socket.socket() as no_dev_server:
        no_dev_server.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{no_dev_server.getsockname()[1]}"
        with lane.spawn("live", "site", "--url", origin):
            helper = until(lambda: lane.ask("live status")["helper"], "the helper to start")
            job = lane.ask("live ask", "site/index.html:3", "Louder", "--count", 1, code=3)["id"]
            [variant] = lane.ask("job answer", job, 1, answer, code=3)["variants"]

            [probe] = site.rglob("probe.json")
            said = _post(helper, origin, "probed", url=origin, **json.loads(probe.read_text()))
            said |= {"job": job, "revision": variant["revision"]}
            _post(helper, origin, "report", **said, steps=[{"variant": 1, "state": "mounted"}])
            _post(helper, origin, "show", **said, variant=1)
            lane.ask("live accept", job, 1)
    shutil.rmtree(site / "node_modules")
    lane.git("commit", "-qam", "Speak up")


def _post(helper: str, origin: str, call: str, **body: object) -> Any:
    with closing(HTTPConnection(urlsplit(helper).netloc, timeout=PATIENCE)) as connection:
        connection.request("POST", f"/{call}", json.dumps(body), {"Origin": origin})
        reply = json.load(connection.getresponse())
    if "error" in reply:
        raise SnapshotError(f"The helper refused {call}: {reply['error']}")
    return reply
