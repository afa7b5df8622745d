"""Time hipest beside hipify-perl and a bare libclang lexing pass, on the same files and in one run.

    python benchmarks/speed.py [FOLDER] [--hipify-perl FILE] [--repeats N]

With no folder, it measures a generated tree at 1× and 10× its size. FOLDER is never changed: the edit
goes to a temporary copy, and the cache is a private one. Needs Linux or macOS.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from generated_tree import generate

HIPEST = [sys.executable, "-m", "hipest"]
COLD = "Cold scan (--no-cache)"
_WRITTEN_BUT_INCOMPLETE = 3
_NAMES_PER_COMMAND = 20_000

# Linux counts a parent's memory in its child's peak, so this process must stay small: it imports no
# hipest, and leaves reading the result to another.
_LIST_FILES = """
import json, sys
with open(sys.argv[1], encoding="utf-8") as result:
    files = {file["path"]: file["lines"] for file in json.load(result)["files"]}
with open(sys.argv[1], "w") as listing:
    json.dump(files, listing)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident size of the largest process."""


def run(command: Sequence[str | Path], folder: Path, allowed: int = 0) -> Cost:
    """Runs in `folder`, which also holds the cache."""
    environment = {**os.environ, "HIPEST_CACHE_DIR": str(folder / "cache")}
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, allowed):
            errors.seek(0)
            sys.exit(
                f"speed.py: exit code {child.returncode}: {errors.read().decode(errors='replace').strip()}"
            )
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def _uncopied(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name == ".git" or Path(folder, name).is_fifo()]


def measure(folder: Path, scratch: Path, arguments: argparse.Namespace) -> dict[str, Cost]:
    tree = shutil.copytree(folder, scratch / "tree" / folder.name, symlinks=True, ignore=_uncopied)
    jobs = ["--jobs", str(arguments.jobs)] if arguments.jobs else []

    def scan(*words: str | Path) -> Cost:
        return run([*HIPEST, "scan", *jobs, *words], scratch, _WRITTEN_BUT_INCOMPLETE)

    git = ["git", "-C", str(tree), "-c", "user.name=speed.py", "-c", "user.email=speed@example.invalid"]
    for words in (["init"], ["add", "--all"], ["commit", "--no-verify", "--no-gpg-sign", "-m", "baseline"]):
        run([*git, *words], scratch)
    scan(tree, "-o", "files.json")  # also fills hipest's cache and the system's
    run([sys.executable, "-c", _LIST_FILES, "files.json"], scratch)
    listed: dict[str, int] = json.loads((scratch / "files.json").read_text())
    lines = {
        tree / path: n for path, n in listed.items() if (tree / path).is_file() and not path.endswith(".py")
    }
    # The edit must not pass through a link to the user's own files.
    own = sorted((path for path in lines if path.resolve().is_relative_to(tree)), key=lines.__getitem__)
    if not own:
        sys.exit(f"speed.py: no C or C++ files in {folder}")
    typical = own[len(own) // 2]
    names = [f"{number}.cu" for number in range(len(lines))]  # hipify-perl needs plain ones
    for name, path in zip(names, lines, strict=True):
        shutil.copyfile(path, scratch / name)
    (scratch / "names").write_text("\n".join(names))

    def rescan() -> Cost:
        with typical.open("a") as file:
            file.write(f"\nint edited_{time.time_ns()};\n")
        return scan(tree)

    def gate() -> Cost:
        return scan(tree, "--no-cache", "--baseline-ref", "HEAD")

    def hipify() -> Cost:
        command = ["perl", arguments.hipify_perl.resolve(), "-examine", "-quiet-warnings"]
        starts = range(0, len(names), _NAMES_PER_COMMAND)
        costs = [run([*command, *names[start : start + _NAMES_PER_COMMAND]], scratch) for start in starts]
        return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    lexer = Path(__file__).resolve().with_name("bare_lex.py")
    steps: dict[str, Callable[[], Cost]] = {
        COLD: lambda: scan(tree, "--no-cache"),
        "Re-scan after one edit": rescan,
        "--baseline-ref for that edit, with no cache": gate,
        **({"hipify-perl -examine -quiet-warnings": hipify} if arguments.hipify_perl else {}),
        "Bare libclang lexing, one core": lambda: run([sys.executable, lexer, "names"], scratch),
        f"One-file scan ({lines[typical]:,} lines)": lambda: scan(typical, "--no-cache"),
        "hipest --help": lambda: run([*HIPEST, "--help"], scratch),
    }
    typical.chmod(0o644)
    # In rounds, so that a busy spell on the machine falls on all steps alike.
    rounds = [[step() for step in steps.values()] for _ in range(arguments.repeats)]
    costs = {
        name: Cost(statistics.median(cost.seconds for cost in runs), max(cost.megabytes for cost in runs))
        for name, runs in zip(steps, zip(*rounds, strict=True), strict=True)
    }
    print(f"\n{folder.name}: {len(lines):,} files, {sum(lines.values()):,} lines\n")
    print("| Step | Seconds | Against the cold scan | Largest process (MB) |\n|---|---:|---:|---:|")
    for name, (seconds, megabytes) in costs.items():
        print(
            f"| {name} | {seconds:.2f} | {seconds / costs[COLD].seconds:.2f}× | {megabytes:.0f} |", flush=True
        )
    return costs


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    parser.add_argument("--hipify-perl", type=Path, metavar="FILE", help="time this script too")
    parser.add_argument(
        "--repeats", type=positive, default=1, metavar="N", help="report the median of N runs"
    )
    parser.add_argument(
        "--jobs", type=positive, metavar="N", help="hipest's workers; default: one for each core"
    )
    parser.add_argument(
        "--modules", type=positive, default=20, metavar="N", help="the generated tree at 1×, in 3,000 lines"
    )
    arguments = parser.parse_args()
    if arguments.folder and not arguments.folder.is_dir():
        parser.error(f"no such folder: {arguments.folder}")
    if arguments.hipify_perl and not arguments.hipify_perl.is_file():
        parser.error(f"no such file: {arguments.hipify_perl}")

    print(f"{os.cpu_count()} cores; wall times, the median of {arguments.repeats}")
    cold = []
    for scale in [1] if arguments.folder else [1, 10]:
        with tempfile.TemporaryDirectory(prefix="hipest-speed-") as name:
            scratch = Path(name).resolve()
            folder = arguments.folder or generate(scratch / f"generated-{scale}x", scale * arguments.modules)
            cold.append(measure(folder.resolve(), scratch, arguments)[COLD])
    if not arguments.folder:
        seconds, memory = (large / small for small, large in zip(*cold, strict=True))
        print(f"\nAt 10× the size, a cold scan takes {seconds:.1f}× the time and {memory:.1f}× the memory.")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"speed.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
