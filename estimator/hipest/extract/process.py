"""One worker process, as the scan sees it."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from hipest.rules.ruleset import RuleSet
from hipest.util.forks import Fork, signals_held

SECONDS_PER_FILE = 20
SECONDS_PER_MIB = 10

File = tuple[bytes, str]
"""Its content and kind."""


class WorkerDiedError(Exception):
    pass


class WorkerLateError(WorkerDiedError):
    pass


class Worker:
    """Unless it was forked, it is started when first needed, as it is after it dies."""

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

    def ask(self, files: list[File], use_parser: bool) -> list[bytes | str]:
        seconds = SECONDS_PER_FILE + SECONDS_PER_MIB * sum(len(data) for data, _ in files) / 2**20
        request, started = pickle.dumps((files, use_parser, seconds)), time.monotonic()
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
