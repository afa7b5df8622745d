"""Run the census on an NVIDIA GPU:  python benchmarks/census/record.py benchmarks/census/recording.json.xz"""

import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from probes import Probe, all_probes, program

Results = dict[int, list[str]]
"""By the probe's number, as the program prints them."""


def run_those_that_build(
    probes: Sequence[Probe], numbers: Sequence[int], build: Callable[[Path], subprocess.CompletedProcess]
) -> Results:
    """`build` makes a.out beside the source. A probe whose line an error names is dropped."""
    while True:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "census.cu")
            source.write_text(program(probes, numbers))
            built = build(source)
            if not built.returncode:
                ran = subprocess.run(source.with_name("a.out"), stdout=subprocess.PIPE, text=True, check=True)
                return {int(number): rest for number, *rest in map(str.split, ran.stdout.splitlines())}
            lines = source.read_text().splitlines()
        named = (lines[int(line) - 1] for line in re.findall(r"census\.cu[:(](\d+)", built.stderr))
        refused = {int(match[1]) for line in named if (match := re.match(r"\w+_PROBE\((\d+)", line))}
        if not refused:
            sys.exit(built.stderr[:4000])
        numbers = [number for number in numbers if number not in refused]


def with_nvcc(source: Path) -> subprocess.CompletedProcess:
    command = ["nvcc", "-std=c++17", "-arch=native", "-w", "-Xcudafe", "--error_limit=9999", source.name]
    return subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=False)


def main(output: str) -> None:
    probes, jobs = all_probes(), os.cpu_count() or 1
    shares = [range(first, len(probes), jobs) for first in range(jobs)]
    with ThreadPoolExecutor(jobs) as pool:
        parts = pool.map(lambda share: run_those_that_build(probes, share, with_nvcc), shares)
        results = {number: found for part in parts for number, found in part.items()}
    with lzma.open(output, "wt") as file:
        json.dump([[*probes[number], results[number]] for number in sorted(results)], file)
    print(f"recorded {len(results)} of {len(probes)} probes")


if __name__ == "__main__":
    main(*sys.argv[1:])
