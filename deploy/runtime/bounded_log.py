"""Where the guardian puts a command's output. It imports only what costs next to nothing."""

import os

CUT = b"\n[... output was cut here to keep the log small ...]\n"

_LONGEST_URL = 2000


class Log:
    """A file of bounded size that keeps its start and its end. `secrets=None` masks nothing."""

    def __init__(self, path: str, limit: int, secrets: list[bytes] | None) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        self._limit = limit
        self._secrets = secrets
        self._held = b""

    def write(self, data: bytes) -> None:
        text = self._held + data
        ready = self._settled(text)
        self._held = text[ready:]
        self._append(text[:ready])

    def close(self) -> None:
        self._append(self._held)
        os.close(self._file)

    def _append(self, text: bytes) -> None:
        if self._secrets is not None and any(each in text for each in (b"://", *self._secrets)):
            from deploy.runtime.masking import mask

            text = os.fsencode(mask(os.fsdecode(text), map(os.fsdecode, self._secrets)))
        try:
            os.write(self._file, text)
            self._trim()
        except OSError:
            return  # A full disk loses output. It must not end the command.

    def _settled(self, text: bytes) -> int:
        """Return how much of `text` can be masked without seeing what follows it."""
        ready = len(text)
        while self._secrets is not None:
            starts = [
                start
                for secret in (b"://", *self._secrets)
                for start in range(max(0, ready - len(secret) + 1), ready)
                if secret.startswith(text[start : start + len(secret)])
            ]
            word = max(text.rfind(space, 0, ready) for space in (b" ", b"\n"))
            if (url := text.find(b"://", max(0, word, len(text) - _LONGEST_URL), ready)) >= 0:
                starts.append(url)
            if not starts:
                break
            ready = min(starts)
        return ready

    def _trim(self) -> None:
        size = os.fstat(self._file).st_size
        if size > self._limit:
            end = os.pread(self._file, self._limit // 2, size - self._limit // 2)
            os.ftruncate(self._file, self._limit // 8)
            os.write(self._file, CUT + end)
