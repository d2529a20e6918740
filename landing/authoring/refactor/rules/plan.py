"""Judging a plan, and turning its units into batches."""

import graphlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import networkx

from deploy.model.text import listed
from landing.authoring.refactor.rules.answers import Plan
from landing.authoring.rules.requests import BadAnswerError

BATCH = 20
"""Units that do not depend on each other share a batch of up to this many files."""

Imports = Mapping[str, Sequence[str]]


def batches_of(plan: Plan, files: Collection[str], imports: Imports) -> list[list[str]]:
    """In dependency order. What a file imports goes first, whether or not the plan says so."""
    _require_each_once(plan, files)
    units = {unit.id: unit for unit in plan.units}
    unit_of = {path: unit.id for unit in plan.units for path in unit.files}
    order = graphlib.TopologicalSorter({unit.id: unit.depends_on for unit in plan.units})
    ordered = _one_way(imports, files)
    for path, imported in ordered:
        if unit_of[path] != unit_of[imported]:
            order.add(unit_of[path], unit_of[imported])
    try:
        order.prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        crossing = [(a, b) for a, b in ordered if unit_of[a] != unit_of[b]]
        real = [f"{a} imports {b}" for a, b in crossing if {unit_of[a], unit_of[b]} <= set(circle)]
        why = f"Units depend on each other in a cycle: {', '.join(circle)}."
        raise BadAnswerError("cycle", f"{why} Note that {listed(real)}." if real else why) from None
    batches: list[list[str]] = []
    place = {name: number for number, name in enumerate(units)}
    while ready := sorted(order.get_ready(), key=place.__getitem__):
        for name in ready:
            if name == ready[0] or len(batches[-1]) + len(units[name].files) > BATCH:
                batches.append([])
            batches[-1] += units[name].files
        order.done(*ready)
    return batches


def _require_each_once(plan: Plan, files: Collection[str]) -> None:
    ids = Counter(unit.id for unit in plan.units)
    planned = Counter(path for unit in plan.units for path in unit.files)
    needed = {name for unit in plan.units for name in unit.depends_on}
    faults = {
        "Two units have the id": [name for name, count in ids.items() if count > 1],
        "No unit has the id": sorted(needed - ids.keys()),
        "No unit has": [path for path in files if path not in planned],
        "More than one unit has": [path for path, count in planned.items() if count > 1],
        "The files to convert do not include": sorted({*planned, *plan.sample} - set(files)),
    }
    if found := [f"{what} {listed(names, 10)}." for what, names in faults.items() if names]:
        raise BadAnswerError("bad-plan", " ".join(found))


def _one_way(imports: Imports, files: Collection[str]) -> list[tuple[str, str]]:
    """Files that import each other have no right order, so the plan may choose."""
    edges = [(path, other) for path in files for other in imports.get(path, ()) if other in files]
    graph: networkx.DiGraph[str] = networkx.DiGraph(edges)
    circles = networkx.strongly_connected_components(graph)
    circle_of = {path: number for number, circle in enumerate(circles) for path in circle}
    return [(path, other) for path, other in edges if circle_of[path] != circle_of[other]]
