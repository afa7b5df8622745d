"""Runs extraction in worker processes, so that a file that crashes or hangs libclang costs only itself."""

import contextlib
import hashlib
import os
import pickle
import queue
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from hipest.errors import UnreadableError
from hipest.model.facts import Facts
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet
from hipest.util.cache import Cache
from hipest.util.forks import Fork, can_fork, jobs_for, signals_held

SECONDS_PER_FILE = 20
SECONDS_PER_MIB = 10

File = tuple[bytes, str]
"""Its content and kind."""


class WorkerDiedError(Exception):
    pass


class WorkerLateError(WorkerDiedError):
    pass


class Worker:
    """A worker process. Unless it was forked, it is started when first needed, and after it dies."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules, self._owner = rules, os.getpid()
        self._process: subprocess.Popen[bytes] | Fork | None = None

    def fork(self) -> None:
        """Spares it a quarter of a second of loading."""
        with suppress(OSError), signals_held():
            self._process = self._process or Fork(self._serve)

    def _serve(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != Path.cwd()]  # as -P does
        from hipest.extract.worker import serve  # libclang is loaded in the workers alone

        serve(self._rules, requests, replies)

    def ask(self, files: list[File]) -> list[bytes | str]:
        seconds = SECONDS_PER_FILE + SECONDS_PER_MIB * sum(len(data) for data, _ in files) / 2**20
        request, started = pickle.dumps((files, seconds)), time.monotonic()
        if self._owner != os.getpid():  # in a fork, which has none of its parent's pipes
            self._owner, self._process = os.getpid(), None
        if self._process is None:
            # -P, because the current folder may be the scanned one, and nothing in it may be imported.
            command = [sys.executable, "-P", "-m", "hipest.extract.worker"]
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
            request = pickle.dumps(self._rules) + request
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            replies: list[bytes | str] = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            if time.monotonic() - started >= seconds:
                raise WorkerLateError(f"took over {seconds:.0f} s") from error
            raise WorkerDiedError("crashed or was killed") from error
        return replies

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()


CPP = "c++"
"""The kind of C, C++, CUDA and HIP files. The other kinds are in `rules/ecosystem/files.toml`."""
# A request for each file would cost a fifth of the time of extraction, in switches between processes.
_BATCH_FILES = 16
_BATCH_BYTES = 2**17

_Record = TypeVar("_Record")


def _digest(data: bytes, kind: str) -> str:
    return hashlib.sha256(data).hexdigest()[:40] + ("" if kind == CPP else f"-{kind}")


class Extractor:
    """Facts by content and kind: each is extracted once for as long as this object lives."""

    def __init__(self, rules: RuleSet, jobs: int | None = None, cache: Cache | None = None) -> None:
        self._rules, self._cache = rules, cache
        self._workers = [Worker(rules) for _ in range(jobs_for(jobs))]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(2 * len(self._workers))
        self._known: dict[str, Any] = {}
        """By digest: the record, the reason why there is none, or the future of its batch."""
        self._closed = False

    def warm_up(self, whole_folder: bool) -> None:
        """Let the workers load while the files are listed, if nothing stored can spare them the work."""
        is_cold = whole_folder and not (self._known or (self._cache and self._cache.has_entries()))
        workers = self._workers if whole_folder else self._workers[-1:]
        if can_fork():
            for worker in workers:
                worker.fork()
        if is_cold and len(workers) > 1:
            for _ in workers:
                self._threads.submit(self._ask, [(b"", CPP)])

    def is_busy(self) -> bool:
        """Whether the workers have more than a moment's work before them."""
        return (
            sum(isinstance(each, Future) and not each.done() for each in self._known.values()) > _BATCH_FILES
        )

    def rest(self) -> None:
        """End the threads, so that the process may fork. Further work starts new ones."""
        self._threads.shutdown()
        self._threads = ThreadPoolExecutor(2 * len(self._workers))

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
        return self.read(tree, dict.fromkeys(paths, CPP), Facts)

    def read(
        self, tree: Tree, kinds: Mapping[str, str], record: type[_Record]
    ) -> Iterator[tuple[str, _Record | str]]:
        """The same for files of any kind, given the record that workers make of that kind."""
        # Threads only wait for workers. Reading the cache in them too would be a fight for the interpreter.
        digests: list[str | UnreadableError] = []
        batch: dict[str, tuple[str, str]] = {}
        size = sent = 0
        for path, kind in kinds.items():
            try:
                data = tree.read(path)
            except UnreadableError as error:
                digests.append(error)
                continue
            digests.append(digest := _digest(data, kind))
            if digest in batch or self._recall(digest, record):
                continue
            batch[digest], size = (path, kind), size + len(data)
            # The first batches are small, so that work starts early and a few files are shared out too.
            if len(batch) > min(sent, _BATCH_FILES - 1) or size >= _BATCH_BYTES:
                self._submit(tree, batch, record)
                batch, size, sent = {}, 0, sent + 1
        if batch:
            self._submit(tree, batch, record)
        return zip(kinds, map(self._finish, digests), strict=True)

    def _recall(self, digest: str, record: type[_Record]) -> bool:
        """Whether the record is known, on its way, or could be taken from the cache."""
        if digest not in self._known and (stored := self._cache and self._cache.get(digest)):
            self._known[digest] = msgspec.msgpack.decode(stored, type=record)
        return digest in self._known

    def _submit(self, tree: Tree, batch: Mapping[str, tuple[str, str]], record: type[_Record]) -> None:
        self._known |= dict.fromkeys(batch, self._threads.submit(self._fresh, tree, batch, record))

    def _finish(self, digest: str | UnreadableError) -> Any:
        if isinstance(digest, UnreadableError):
            return str(digest)
        if isinstance(known := self._known[digest], Future):
            self._known |= known.result()
        return self._known[digest]

    def _fresh(
        self, tree: Tree, batch: Mapping[str, tuple[str, str]], record: type[_Record]
    ) -> dict[str, _Record | str]:
        """`batch` has a path and a kind for each digest."""
        found: dict[str, _Record | str] = {}
        files: dict[str, File] = {}
        for digest, (path, kind) in batch.items():
            try:
                files[digest] = tree.read(path), kind  # again, so that waiting files take no memory
            except UnreadableError as error:
                found[digest] = str(error)
        for (digest, file), reply in zip(files.items(), self._ask([*files.values()]), strict=True):
            if isinstance(reply, str):
                found[digest] = reply
                continue
            if self._cache:
                self._cache.put(_digest(*file), reply)
            found[digest] = msgspec.msgpack.decode(reply, type=record)
        return found

    def _ask(self, files: list[File]) -> list[bytes | str]:
        """If a worker dies of several files, each is tried alone, to find the one at fault."""
        worker = self._idle.get()
        try:
            if len(files) > 1 and not self._closed:
                with contextlib.suppress(WorkerDiedError):
                    return worker.ask(files)
            return [self._ask_alone(worker, file) for file in files]
        finally:
            self._idle.put(worker)

    def _ask_alone(self, worker: Worker, file: File) -> bytes | str:
        """A death may be no fault of the file's, so it gets a second try. After a timeout it gets none."""
        fault, tries = "was stopped", 2
        while tries and not self._closed:
            try:
                return worker.ask([file])[0]
            except WorkerDiedError as error:
                fault, tries = str(error), 0 if isinstance(error, WorkerLateError) else tries - 1
        return f"the analysis {fault}"
