"""A job's report, from its events alone."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from landing.authoring.rules.record import CALLER, Record
from landing.model.authoring import JobSummary, Metrics, Packed


def report_of(job: JobSummary, record: Record, text_of: Callable[[Packed], str]) -> str:
    reason = f" ({job.reason})" if job.reason else ""
    parts = [f"# Job {job.id}: {escaped(job.title)}"]
    parts.append(f"**{job.state}**{reason}. {escaped(job.message)}")
    parts.append(f"Baseline `{record.started.commit[:12]}`. {figures(job.metrics)}.")
    for section in dict.fromkeys(section for section, _ in record.notes):
        parts.append(f"## {section}")
        for (place, line), detail in record.notes.items():
            if place == section:
                shown = re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "\\<", line)  # No HTML.
                parts.append(f"- {shown}" + (f"\n\n{fenced(text_of(detail))}" if detail else ""))
    if record.approvals:
        parts += ["## Approvals", "\n".join(_approvals(record))]
    return "\n\n".join([*parts, "## Requests", "\n".join(_requests(record))]) + "\n"


def figures(metrics: Metrics) -> str:
    tokens = "tokens not measured" if metrics.tokens is None else f"{metrics.tokens:,} tokens"
    cost = "" if metrics.cost is None else f", ${metrics.cost:.2f}"
    requests = f"{metrics.requests} request{'s' * (metrics.requests != 1)}"
    return f"{requests}, {metrics.seconds:.0f} s of work, {tokens}{cost}"


def escaped(text: str) -> str:
    """Somebody's text, which must not become HTML, a link or an image."""
    return re.sub(r"[\\<\[&]", r"\\\g<0>", text)


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _approvals(record: Record) -> Iterator[str]:
    for digest, asked in record.approvals.items():
        by = record.approvers.get(digest)
        yield f"- The {asked.subject} `{digest[:12]}`: {f'approved by the {by}' if by else 'open'}."


def _requests(record: Record) -> Iterator[str]:
    asked = record.requests.values()
    calls: Counter[str] = Counter()
    for each in asked:
        calls[each.made.kind] += each.calls
    yield "| Kind | Calls |\n|---|---|"
    yield from (f"| `{kind}` | {count} |" for kind, count in calls.items())
    yield ""
    for each in asked:
        name = f"- Request {each.id} ({each.made.key})"
        yield from (f"{name}: an answer was refused, {escaped(why)}" for why in each.problems)
        if each.author == CALLER and each.answered and each.answered.channel:
            context = f"the context “{each.answered.channel}”"
            yield f"{name} was answered in {context}. That is the caller's claim, and unverified."
