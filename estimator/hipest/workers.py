"""Runs extraction in worker processes, so that a file that crashes or hangs libclang costs only itself."""

import contextlib
import hashlib
import os
import pickle
import queue
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import msgspec

from hipest.cache import Cache
from hipest.discover import Tree
from hipest.errors import UnreadableError
from hipest.facts import Facts
from hipest.rules.ruleset import RuleSet

SECONDS_PER_FILE = 20
SECONDS_PER_MIB = 10
_DEFAULT_JOBS = 8  # more than this wait on the one process that gathers their results


class _WorkerDiedError(Exception):
    pass


class _Worker:
    """A process that is started when first needed, and again after it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, rules: bytes, data: bytes, use_parser: bool) -> bytes | str:
        seconds = SECONDS_PER_FILE + SECONDS_PER_MIB * len(data) / 2**20
        request, started = pickle.dumps((data, use_parser, seconds)), time.monotonic()
        if self._process is None:
            # -P, because the current folder may be the scanned one, and nothing in it may be imported.
            command = [sys.executable, "-P", "-m", "hipest.extract.worker"]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
            request = rules + request
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            reply: bytes | str = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            late = time.monotonic() - started >= seconds
            raise _WorkerDiedError(
                f"took over {seconds:.0f} s" if late else "crashed or was killed"
            ) from error
        return reply

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with contextlib.suppress(OSError), process:
                pass  # closes the pipes and reaps the process


class Extractor:
    """Facts by content: each distinct content is extracted once for as long as this object lives."""

    def __init__(self, rules: RuleSet, jobs: int | None = None, cache: Cache | None = None) -> None:
        self._rules, self._cache = rules, cache
        self._workers = [_Worker() for _ in range(jobs or min(os.cpu_count() or 1, _DEFAULT_JOBS))]
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(2 * len(self._workers))
        self._known: dict[str, Facts] = {}
        self._closed = False

    @cached_property
    def _pickled_rules(self) -> bytes:
        return pickle.dumps(self._rules)

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def extract(self, tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, Facts | str]]:
        """Each path with its facts, or with the reason why there are none. Work starts at once."""
        return zip(paths, self._threads.map(lambda path: self._facts(tree, path), paths), strict=True)

    def _facts(self, tree: Tree, path: str) -> Facts | str:
        try:
            data = tree.read(path)
        except UnreadableError as error:
            return str(error)
        digest = hashlib.sha256(data).hexdigest()
        if digest in self._known:
            return self._known[digest]
        stored = self._cache.get(digest) if self._cache else None
        reply, incomplete = (stored, None) if stored else self._ask(data)
        if isinstance(reply, str):
            return reply
        if self._cache and not stored and not incomplete:
            self._cache.put(digest, reply)
        facts = msgspec.msgpack.decode(reply, type=Facts)
        facts.incomplete = facts.incomplete or incomplete
        return self._known.setdefault(digest, facts)

    def _ask(self, data: bytes) -> tuple[bytes | str, str | None]:
        """The reply, and what it lacks. After a death the file is tried once more, from its tokens alone."""
        worker, fault = self._idle.get(), None
        try:
            for use_parser in (True, False):
                if self._closed:
                    break
                try:
                    reply = worker.ask(self._pickled_rules, data, use_parser)
                    return reply, fault and f"the analysis {fault}; its sites come from its tokens alone"
                except _WorkerDiedError as error:
                    fault = str(error)
            return f"the analysis {fault}", None
        finally:
            self._idle.put(worker)
