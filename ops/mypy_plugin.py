"""Has mypy check `Frozen.but` as it checks `dataclasses.replace`: each keyword is a field."""

from collections.abc import Callable

from mypy.nodes import ArgKind, Var
from mypy.plugin import MethodSigContext, Plugin
from mypy.types import FunctionLike, Instance

_FROZEN = "eventstore.events.Frozen"


def _with_fields(call: MethodSigContext) -> FunctionLike:
    if not (isinstance(call.type, Instance) and call.type.type.has_base(_FROZEN)):
        return call.default_signature
    fields = {
        name: member.node.type
        for model in reversed(call.type.type.mro)
        if model.has_base(_FROZEN)
        for name, member in model.names.items()
        if isinstance(member.node, Var) and member.node.type and not member.node.is_classvar
    }
    return call.default_signature.copy_modified(
        arg_names=list(fields),
        arg_types=list(fields.values()),
        arg_kinds=[ArgKind.ARG_NAMED_OPT] * len(fields),
    )


class _CheckedCopies(Plugin):
    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], FunctionLike] | None:
        return _with_fields if fullname.endswith(".but") else None


def plugin(version: str) -> type[Plugin]:
    return _CheckedCopies
