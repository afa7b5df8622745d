"""Finds the user's hipify-perl and HIP compiler, runs tools side by side, and leaves no process behind."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError
from hipest.util.progress import Progress

GET_HIPIFY = (
    "It comes with ROCm, and as the package hipify-perl in Debian testing. It is one Perl script and needs "
    "no GPU: take bin/hipify-perl from https://github.com/ROCm/HIPIFY and pass --hipify-perl FILE."
)
GET_COMPILER = (
    "Install hipcc, which comes with ROCm and as a Debian or Ubuntu package and needs no GPU, "
    "or pass --compiler COMMAND."
)


class Tools(NamedTuple):
    hipify_perl: Path | None
    compiler: tuple[str, ...]
    """Empty if there is none."""
    no_compiler: str | None
    timeout: float
    python: str | None = None
    """The interpreter in which the user says that PyTorch is installed."""

    def script(self) -> Path:
        """A PyTorch extension can be checked without it, so it is missed only when asked for."""
        if self.hipify_perl is None:
            raise HipestError(f"hipify-perl is not on PATH. {GET_HIPIFY}")
        return self.hipify_perl

    def without_compiler(self, reason: str) -> "Tools":
        return self._replace(compiler=(), no_compiler=f"{reason}. {GET_COMPILER}")


def find_tools(script: Path | None, compiler: str | None, timeout: float, python: str | None = None) -> Tools:
    try:
        name, *arguments = shlex.split("hipcc" if compiler is None else compiler) or [""]
    except ValueError as error:
        raise HipestError(f"cannot split the --compiler command: {error}") from error
    if script and not script.is_file():
        raise HipestError(f"no hipify-perl at {script}. {GET_HIPIFY}")
    if python and not _program(python):
        raise HipestError(f"--python {python} is no program")
    program = _program(name)
    found = script or (program and _beside(program)) or _program("hipify-perl")
    tools = Tools(Path(found) if found else None, (), None, timeout, python and _program(python))
    if not name:
        return tools.without_compiler("The compiler command is empty")
    if not program:
        return tools.without_compiler(f"{name} was not found")
    return tools._replace(compiler=(program, *arguments))


def _program(name: str) -> str | None:
    """Not resolved, because a link to Python is what makes a virtual environment."""
    found = shutil.which(name)
    return found and str(Path(found).absolute())


def _beside(compiler: str) -> str | None:
    """The converter of the compiler's own release."""
    return _program(str(Path(compiler).with_name("hipify-perl"))) if Path(compiler).name == "hipcc" else None


_MOST_OUTPUT = 16 * 2**20
_POLL_SECONDS = 0.01
_CANNOT_RUN = 126


class Finished(NamedTuple):
    code: int | None
    """None if the time ran out."""
    output: str


@dataclass(frozen=True)
class Runner:
    folder: Path
    """The tools' working and temporary folder, so that what a killed one leaves goes with the copy."""
    jobs: int
    timeout: float
    environment: Mapping[str, str]

    def run(self, commands: Sequence[Sequence[str]], progress: Progress | None = None) -> list[Finished]:
        waiting = deque(enumerate(commands))
        running: dict[int, _Process] = {}
        finished: dict[int, Finished] = {}
        try:
            while waiting or running:
                while waiting and len(running) < self.jobs:
                    number, command = waiting.popleft()
                    try:
                        running[number] = _Process(command, self)
                    except OSError as error:
                        finished[number] = Finished(_CANNOT_RUN, f"{command[0]}: {error.strerror}")
                time.sleep(_POLL_SECONDS)
                for number in [number for number, process in running.items() if process.is_over()]:
                    finished[number] = running[number].stop()
                    del running[number]
                    if progress:
                        progress(len(finished), len(commands))
        finally:
            for process in running.values():
                process.stop()
        return [finished[number] for number in range(len(commands))]


class _Process:
    def __init__(self, command: Sequence[str], runner: Runner) -> None:
        handle, name = tempfile.mkstemp(dir=runner.folder, suffix=".log")
        self._log = Path(name)  # a file, because a pipe that nobody reads would block the tool
        self._deadline = time.monotonic() + runner.timeout
        try:
            self._child = subprocess.Popen(
                command,
                cwd=runner.folder,
                env={**os.environ, **runner.environment, "TMPDIR": str(runner.folder), "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=handle,
                stderr=handle,
                start_new_session=True,  # a compiler driver has children, and a group can be ended as one
            )
        finally:
            os.close(handle)

    def is_over(self) -> bool:
        return self._child.poll() is not None or time.monotonic() > self._deadline

    def stop(self) -> Finished:
        code = self._child.poll()
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()
        self._child.wait()
        with self._log.open("rb") as log:
            return Finished(code, log.read(_MOST_OUTPUT).decode(errors="backslashreplace"))
