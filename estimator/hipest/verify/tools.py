"""Finds the user's hipify-perl and HIP compiler, runs tools side by side, and leaves no process behind."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

from hipest.errors import HipestError
from hipest.util.progress import Progress, counted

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
    compiler: Sequence[str]
    no_compiler: str | None
    """Why `compiler` cannot be run."""
    timeout: float
    python: str | None
    """The interpreter in which the user says that PyTorch is installed."""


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
    problem = f"{name} was not found" if name else "The compiler command is empty"
    converter, words = Path(found) if found else None, [program or name, *arguments]
    return Tools(converter, words, None if program else problem, timeout, python and _program(python))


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


class Runner(NamedTuple):
    folder: Path
    """The tools' working and temporary folder, so that what a killed one leaves goes with the copy."""
    jobs: int
    timeout: float
    target: str

    def run(self, commands: Sequence[Sequence[str]], progress: Progress | None = None) -> list[Finished]:
        pool, interrupted = ThreadPoolExecutor(self.jobs), Event()
        try:
            runs = [pool.submit(self._run, command, interrupted) for command in commands]
            finished = {run: run.result() for run in counted(as_completed(runs), len(runs), progress)}
            return [finished[run] for run in runs]
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)

    def _run(self, command: Sequence[str], interrupted: Event) -> Finished:
        deadline = time.monotonic() + self.timeout
        environment = {**os.environ, "HIPEST_TARGET": self.target, "TMPDIR": str(self.folder), "LC_ALL": "C"}
        with tempfile.TemporaryFile(dir=self.folder) as log:  # a pipe that nobody reads would block the tool
            try:
                child = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # a compiler driver has children, and a group can be ended as one
                )
            except OSError as error:
                return Finished(_CANNOT_RUN, f"{command[0]}: {error.strerror}")
            while (code := child.poll()) is None and time.monotonic() < deadline:
                if interrupted.wait(_POLL_SECONDS):
                    break
            if hasattr(os, "killpg"):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.wait()
            log.seek(0)
            return Finished(code, log.read(_MOST_OUTPUT).decode(errors="backslashreplace"))
