"""Long texts, stored once. Each has a stream of its own, so that a backup of the log has them."""

import json
from collections.abc import Callable
from typing import Any

from eventstore import Reader, Writer, codec
from landing.model.authoring import Packed, TextStored
from landing.submit.rules.proposals import digest_of

_MARK = "sha256:"
_LONG = 200


def pack(writer: Writer, value: object) -> Packed:
    """As JSON, with a digest in place of each long text, and of each that looks like a digest."""

    def stored(text: str) -> str:
        if len(text) < _LONG and not text.startswith(_MARK):
            return text
        digest = digest_of(text.encode(errors="surrogatepass"))
        if not writer.version(_stream(digest)):
            writer.append(_stream(digest), [TextStored(text=text)])
        return _MARK + digest

    return _with_texts(json.loads(codec.dumps(value)), stored)


def unpack(reader: Reader, packed: Packed) -> Any:
    def loaded(text: str) -> str:
        if not text.startswith(_MARK):
            return text
        [recorded] = reader.stream(_stream(text.removeprefix(_MARK)))
        assert isinstance(recorded.event, TextStored)
        return recorded.event.text

    return _with_texts(packed, loaded)


def _stream(digest: str) -> str:
    return f"text-{digest}"


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case str():
            return change(value)
        case list():
            return [_with_texts(each, change) for each in value]
        case dict():
            return {key: _with_texts(each, change) for key, each in value.items()}
    return value
