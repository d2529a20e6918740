"""Every command, and the module that holds it. `--help` reads this, and imports none of them."""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    module: str
    summary: str


SECTIONS = {
    "For agents": [
        Entry("plan", "agent", "Show what a commit would have to prove, and how it would deploy."),
        Entry("submit", "agent", "Queue a commit."),
        Entry("propose", "propose", "Queue a change given as a list of files."),
        Entry("wait", "agent", "Wait until a landing is done or held."),
        Entry("show", "agent", "Tell a landing's story."),
        Entry("logs", "agent", "Print the output of a landing's checks and process."),
        Entry("cancel", "agent", "Take a landing out of the queue."),
        Entry("retry", "agent", "Try a held, rejected or rolled-back landing again."),
        Entry("revert", "agent", "Undo a landing, through the queue."),
        Entry("judge", "judge", "Find faults in a change that its tests would not notice."),
        Entry("mcp", "mcp", "Serve these commands over MCP, on stdio."),
    ],
    "For operators": [
        Entry("init", "setup", "Give this repository a lane, and draft its policy."),
        Entry("status", "status", "Show trunk, what is live, and the landings."),
        Entry("events", "operator", "Print the log, as JSON Lines."),
        Entry("approve", "operator", "Let a held landing go on."),
        Entry("reject", "operator", "Turn a landing down."),
        Entry("pause", "operator", "Keep trunk where it is."),
        Entry("resume", "operator", "End a pause."),
        Entry("flaky", "operator", "List the tests that fail and then pass."),
        Entry("doctor", "doctor", "Test what would otherwise fail at night."),
        Entry("replay", "replay", "Classify past commits by a policy."),
        Entry("schema", "schema", "Print the policy's JSON Schema."),
        Entry("record", "record", "Run the whole suite on trunk, to renew the evidence."),
        Entry("rebuild", "operator", "Make every view again from the log."),
        Entry("backup", "stores", "Write a consistent copy of the log."),
        Entry("move-store", "stores", "Move the log to another database."),
        Entry("token", "serve", "Print a token for the HTTP API."),
        Entry("serve", "serve", "Serve the page and the HTTP API."),
        Entry("demo", "demo", "Watch a small agent change itself."),
    ],
    "Loops": [
        Entry("run", "lane", "Run the lane."),
        Entry("supervise", "deploy", "Run the agent, and restart it on each release."),
        Entry("up", "up", "Run the lane, the supervisor and the page together."),
        Entry("worker", "worker", "Run checks for a lane on another machine."),
    ],
    "For supervisors": [Entry("deploy", "deploy", "Take, build and report on deploy decisions.")],
    "For anyone": [Entry("affected", "affected", "List the tests that a change may affect.")],
}

COMMANDS = {entry.name: entry for entries in SECTIONS.values() for entry in entries}
