"""Measures how time and memory grow along each axis, at one size and at ten times that.

    python benchmarks/growth.py [AXIS ...] [--scale N]

A ratio near 10 is linear, and one near 100 quadratic. The cost of scanning one tiny file is taken off
first. `files --scale 10` reaches 100,000 files. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from growth_axes import AXES, Axis


def cost(axis: Axis, size: int) -> tuple[float, float]:
    """CPU seconds of all processes, and the peak megabytes of the largest."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in axis.files(size):
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        command = [sys.executable, "-m", "hipest", *axis.command, "--no-cache"]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"growth.py: exit code {child.returncode} at size {size:,}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("axes", nargs="*", metavar="AXIS", help=", ".join(AXES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies both sizes")
    arguments = parser.parse_args()
    if unknown := set(arguments.axes) - set(AXES):
        parser.error(f"no such axis: {', '.join(sorted(unknown))}")
    start = min(cost(AXES["files"], 1)[0] for _ in range(3))  # the first may have to compile hipest
    print("| Axis | Size | CPU s | MB | 10× size: CPU s | MB | Ratio of CPU |\n|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.axes or AXES:
        axis = AXES[name]
        size = round(axis.size * arguments.scale)
        (seconds, memory), (more_seconds, more_memory) = cost(axis, size), cost(axis, 10 * size)
        ratio = (more_seconds - start) / max(seconds - start, 0.1)
        figures = f"{seconds:.1f} | {memory:.0f} | {more_seconds:.1f} | {more_memory:.0f} | {ratio:.0f}"
        print(f"| {axis.title} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
