"""Keeps the evaluations of a build between scans.

An evaluation sees only the list of files, the parsed build files, its switches and the evaluations before
it. All of those are in its key. Build files outside the scan are read on demand, so they are kept with
it, and compared.
"""

import hashlib
import io
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, cast

import msgspec

from hipest.builds.cmake.values import Joined
from hipest.builds.files import Scripts
from hipest.builds.record import BuildTarget, ConverterRun, EvaluatedBuild, Option, Reason, Refusal, Word
from hipest.util.cache import Cache

_MOST_IN_MEMORY = 8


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


_Entry = tuple[list[tuple[str, bytes]], dict[str, Outcome]]
"""The build files outside the scan with their content, and the outcomes."""


class _RecordsOnly(pickle.Unpickler):
    """A cache may be shared, so it must not run code. Unlike msgpack, pickle stores a shared list once."""

    def find_class(self, _: str, name: str) -> Any:
        records = (Outcome, EvaluatedBuild, BuildTarget, ConverterRun, Option, Reason, Refusal, Word, Joined)
        return {record.__name__: record for record in records}[name]


class KeptEvaluations:
    """In the cache, and the latest also in memory, for the further scans of one command."""

    def __init__(self, cache: Cache | None = None) -> None:
        self._cache, self._latest = cache, dict[str, _Entry]()

    @contextmanager
    def outcomes(self, key: str, scripts: Scripts) -> Iterator[dict[str, Outcome]]:
        """Those of one evaluation, by top. If none were kept, what the block adds is."""
        outside, outcomes = self._latest.pop(key) if key in self._latest else self._load(key)
        # In order, and up to the first change: an evaluation would read just these.
        is_kept = outcomes and all(_content(scripts, path) == content for path, content in outside)
        yield (outcomes := outcomes if is_kept else {})
        self._latest[key] = [(path, _content(scripts, path)) for path in scripts.asked_outside], outcomes
        self._latest = dict([*self._latest.items()][-_MOST_IN_MEMORY:])
        if self._cache and outcomes and not is_kept:
            self._cache.put(key, pickle.dumps(self._latest[key]))

    def _load(self, key: str) -> _Entry:
        if stored := self._cache and self._cache.get(key):
            with suppress(pickle.UnpicklingError, KeyError, ValueError):
                return cast(_Entry, _RecordsOnly(io.BytesIO(stored)).load())
        return [], {}


def key_after(earlier: str, inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode([earlier, inputs])).hexdigest()[:40] + "-build"


def _content(scripts: Scripts, path: str) -> bytes:
    return msgspec.msgpack.encode(scripts.get(path))
