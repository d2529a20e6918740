"""Every command, and the module that holds it. `--help` reads this, and imports none of them."""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    module: str
    summary: str


SECTIONS = {
    "For agents": [
        Entry(
            "plan",
            "agents.landings",
            "Show what a commit would have to prove, and how it would deploy.",
        ),
        Entry("submit", "agents.landings", "Queue a commit."),
        Entry("check", "agents.check", "Run now what a landing would run. Its passes count."),
        Entry("capture", "agents.capture", "Queue what the agent has changed in its workspace."),
        Entry("read", "agents.read", "Print a file of trunk and its digest, or list a folder."),
        Entry("propose", "agents.propose", "Queue a change given as files or edits."),
        Entry("wait", "agents.landings", "Wait until a landing is done or held."),
        Entry("show", "agents.landings", "Tell a landing's story."),
        Entry("logs", "agents.landings", "Print the output of a landing's checks and process."),
        Entry("cancel", "agents.landings", "Take a landing out of the queue."),
        Entry("retry", "agents.landings", "Try a held, rejected or rolled-back landing again."),
        Entry("revert", "agents.landings", "Undo a landing, through the queue."),
        Entry("judge", "agents.judge", "Find faults in a change that its tests would not notice."),
        Entry("mcp", "agents.mcp", "Serve these commands over MCP, on stdio."),
    ],
    "For operators": [
        Entry("init", "operators.init", "Give this repository a lane, and draft its policy."),
        Entry("status", "operators.status", "Show trunk, what is live, and the landings."),
        Entry("events", "operators.queue", "Print the log, as JSON Lines."),
        Entry("approve", "operators.queue", "Let a held landing go on."),
        Entry("override", "operators.queue", "Land what a check or a guard has stopped."),
        Entry("accept", "operators.scores", "Let a landing lower a check's mark."),
        Entry("reject", "operators.queue", "Turn a landing down."),
        Entry("pause", "operators.queue", "Keep trunk where it is."),
        Entry("resume", "operators.queue", "End a pause."),
        Entry("flaky", "operators.queue", "List the tests that fail and then pass."),
        Entry("scores", "operators.scores", "Show the marks of scored checks, or reset one."),
        Entry("doctor", "operators.doctor", "Test what would otherwise fail at night."),
        Entry("replay", "operators.replay", "Classify past commits by a policy."),
        Entry("schema", "operators.schema", "Print the policy's JSON Schema."),
        Entry("record", "operators.record", "Run the whole suite on trunk, to renew the evidence."),
        Entry("rebuild", "operators.queue", "Make every view again from the log."),
        Entry("backup", "operators.stores", "Write a consistent copy of the log."),
        Entry("move-store", "operators.stores", "Move the log to another database."),
        Entry("token", "operators.serve", "Print a token for the HTTP API."),
        Entry("serve", "operators.serve", "Serve the page and the HTTP API."),
        Entry("demo", "operators.demo", "Watch a small agent change itself."),
    ],
    "Loops": [
        Entry("run", "loops.run", "Run the lane."),
        Entry("supervise", "deploy", "Run the agent, and restart it on each release."),
        Entry("up", "loops.up", "Run the lane, the supervisor and the page together."),
        Entry("worker", "loops.worker", "Run checks for a lane on another machine."),
    ],
    "Authoring": [
        Entry("refactor", "authoring", "Have an author change many files, and keep behaviour."),
        Entry("generate", "generate", "Have an author write a web app from a brief."),
        Entry("live", "live", "Compare variants of an element in the running page."),
        Entry("job", "authoring", "Show, answer, approve and resume what is being authored."),
    ],
    "For supervisors": [Entry("deploy", "deploy", "Take, build and report on deploy decisions.")],
    "For anyone": [Entry("affected", "affected", "List the tests that a change may affect.")],
}

COMMANDS = {entry.name: entry for entries in SECTIONS.values() for entry in entries}
