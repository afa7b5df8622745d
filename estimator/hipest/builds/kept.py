"""Keeps the evaluations of a build between scans.

An evaluation sees only the list of files, the parsed build files, its switches and the evaluations before
it. All of those are in its key. Build files outside the scan are read on demand, so they are kept with
it, and compared.
"""

import hashlib
import io
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import msgspec

from hipest.builds.cmake.values import Joined
from hipest.builds.files import Scripts
from hipest.builds.record import BuildTarget, ConverterRun, EvaluatedBuild, Option, Reason, Refusal, Word
from hipest.util.cache import Cache


class Outcome(NamedTuple):
    """Of one top build file."""

    build: EvaluatedBuild
    asked: set[str]
    steps: int
    """How many it took of those that are shared."""
    is_cut_short: bool

    def depends_on(self, switches: Mapping[str, str]) -> bool:
        """Whether it might come out differently under these switches."""
        changed = switches.items() ^ self.build.switches.items()
        return not self.is_cut_short and any(name in self.asked for name, _ in changed)


class _RecordsOnly(pickle.Unpickler):
    """A cache may be shared, so it must not run code. Unlike msgpack, pickle stores a shared list once."""

    def find_class(self, _: str, name: str) -> Any:
        records = (Outcome, EvaluatedBuild, BuildTarget, ConverterRun, Option, Reason, Refusal, Word, Joined)
        return {record.__name__: record for record in records}[name]


class KeptEvaluations:
    def __init__(self, cache: Cache | None, scripts: Scripts, files: Iterable[str]) -> None:
        self._cache, self._scripts = cache, scripts
        self._history = hashlib.sha256(msgspec.msgpack.encode([*files, scripts.given()]) if cache else b"")

    @contextmanager
    def outcomes(self, switches: Mapping[str, str]) -> Iterator[dict[str, Outcome]]:
        """Those of the next evaluation, by top. If none were kept, what the block adds is."""
        self._history.update(msgspec.msgpack.encode(list(switches.items())))
        key = f"{self._history.hexdigest()[:40]}-build"
        if outcomes := self._load(key):
            yield outcomes
            return
        yield outcomes
        if self._cache and outcomes:
            outside = [(path, self._content(path)) for path in self._scripts.asked_outside]
            self._cache.put(key, pickle.dumps((outside, outcomes)))

    def _load(self, key: str) -> dict[str, Outcome]:
        if stored := self._cache and self._cache.get(key):
            with suppress(pickle.UnpicklingError, KeyError, ValueError):
                outside, outcomes = _RecordsOnly(io.BytesIO(stored)).load()
                # In order, and up to the first change: an evaluation would read just these.
                if all(self._content(path) == content for path, content in outside):
                    return dict(outcomes)
        return {}

    def _content(self, path: str) -> bytes:
        return msgspec.msgpack.encode(self._scripts.get(path))
