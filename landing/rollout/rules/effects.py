"""What a changed path asks of the running process."""

from collections.abc import Callable, Iterable

from deploy.model.planner import Changes, Effect
from deploy.model.spec import ReleaseSpec
from landing.policy.classify import ClassifiedPath, PathClass
from landing.policy.tables import InvalidPolicyError, Policy, parse_policy

_EFFECTS: dict[PathClass, Effect] = {"core": "restart", "ui": "restart", "hot": "reload"}

PolicyFiles = Callable[[], Iterable[bytes | None]]
"""Reads the policy before and after a change. It is called only if that changed."""


def effects_of(paths: Iterable[ClassifiedPath], policies: PolicyFiles) -> Changes:
    def effect(kind: PathClass) -> Effect:
        if kind != "policy":
            return _EFFECTS.get(kind, "none")
        old, new = map(_spec_in, policies())
        return "none" if old == new else "restart"

    return {each.path: effect(each.kind) for each in paths}


def release_spec(policy: Policy) -> ReleaseSpec | None:
    if policy.deploy is None:
        return None
    return ReleaseSpec(
        settings=policy.deploy, setup=policy.setup, interpreter=policy.python.interpreter
    )


def _spec_in(content: bytes | None) -> ReleaseSpec | None:
    try:
        return release_spec(parse_policy(content or b""))
    except InvalidPolicyError:
        return None
