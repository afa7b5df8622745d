"""Runs the user's hipify-perl."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from hipest.errors import HipestError


def convert(script: Path, folder: Path, names: Sequence[str], *flags: str) -> None:
    """Convert files of a scratch folder in place.

    hipify-perl hands each name to a shell unquoted, so the caller must choose plain ones.
    """
    command = ["perl", str(script.resolve()), "-inplace", "-quiet-warnings", *flags, *names]
    try:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise HipestError("hipify-perl needs perl, which is not on PATH") from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit code {done.returncode}"]
        raise HipestError(f"{script} failed: {lines[0]}")
