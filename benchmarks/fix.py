"""Count the programs that compile after `hipest fix`, and after hipify-perl, with no hand edit.

    python benchmarks/fix.py FOLDER... [--shared FOLDER] [--hipcc FILE] [--hipify-perl FILE] [--target GPU]

Each folder is one program, and is worked on in a copy. It compiles if hipcc makes an object of each of its
sources that uses CUDA and that no other file includes. A Makefile's -I, -D and -rdc options are passed on;
no build is run. Standard output is a Markdown table, and standard error has each program's first error.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from hipest.config import load_settings
from hipest.errors import HipestError
from hipest.fix.contents import Choice
from hipest.fix.patch import write_all
from hipest.fix.run import fix_with
from hipest.inputs.disk import DiskTree
from hipest.model import Result
from hipest.pipeline import Scanner

_OPTION = re.compile(r"(?<!\S)(?:-I ?[\w./+-]+|-D\w+(?:=[\w.]+)?|-rdc=true|-dc)(?!\S)")
_DEPTHS = {
    "object": [],
    "syntax": ["-fsyntax-only"],
    "device-syntax": ["-fsyntax-only", "--cuda-device-only"],
}
_SHARED = "shared_headers"


def copy_program(folder: Path, shared: Path | None, scratch: Path, endings: tuple[str, ...]) -> Path:
    """Its neighbours are linked beside the copy, for includes that start with `../`."""

    def data_files(where: str, names: list[str]) -> list[str]:
        return [n for n in names if Path(where, n).is_file() and Path(where, n).stat().st_size > 20_000_000]

    for other in folder.parent.iterdir():
        if other != folder:
            (scratch / other.name).symlink_to(other)
    copy = shutil.copytree(folder, scratch / folder.name, ignore=data_files, ignore_dangling_symlinks=True)
    for header in shared.iterdir() if shared else ():
        if header.name.endswith(endings):
            (copy / _SHARED).mkdir(exist_ok=True)
            shutil.copyfile(header, copy / _SHARED / header.name)
    for path in (copy, *copy.rglob("*")):
        path.chmod(path.stat().st_mode | 0o200)
    return copy


def build_options(copy: Path) -> Iterator[str]:
    yield from ("-I.", "-Iinc", "-Iinclude", f"-I{_SHARED}")
    text = (copy / "Makefile").read_text(errors="replace") if (copy / "Makefile").is_file() else ""
    text = re.sub(r"(?ms)^ifeq.*?^endif|#[^\n]*", "", text)  # what is optional is off
    for option in _OPTION.findall(text):
        yield option.replace(" ", "") if option[1] in "ID" else "-fgpu-rdc"


def cuda_sources(result: Result) -> list[str]:
    included = {path for file in result.files for path in file.includes}
    with_cuda = {site.file for site in result.sites}
    return [
        path
        for path in (file.path for file in result.files)
        if path not in included and (path.endswith(".cu") or (path in with_cuda and path.endswith(".cpp")))
    ]


def first_error(command: list[str], sources: list[str], copy: Path) -> str | None:
    for source in sources:
        words = [*command, *build_options(copy), "-x", "hip", "-c", source, "-o", os.devnull]
        done = subprocess.run(words, cwd=copy, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return next((line for line in done.stderr.splitlines() if "error" in line), "failed")
    return None


def measure(tool: str, folder: Path, scanner: Scanner, given: argparse.Namespace) -> str | None:
    hipcc = [given.hipcc, f"--offload-arch={given.target}", "-std=c++17", "-O1", "-w", "-ferror-limit=1"]
    with tempfile.TemporaryDirectory() as scratch:
        copy = copy_program(folder, given.shared, Path(scratch), scanner.rules.data.extensions["header"])
        if tool == "hipify-perl":
            result = scanner.scan(DiskTree([copy], ()), what_if=False)
            files = sorted({site.file for site in result.sites})
            convert = [given.hipify_perl, "-inplace", "-quiet-warnings", *files]
            subprocess.run(convert, cwd=copy, capture_output=True, check=True)
            # nvcc includes the runtime by itself, and HIPIFY leaves out the libraries' folders.
            folders = {Path(path).parent for path in scanner.rules.fixes.fix.includes.values()}
            hipcc += ["-include", "hip/hip_runtime.h", *(f"-I{given.rocm}/include/{f}" for f in folders)]
        else:
            outside = [str(copy / option[2:]) for option in build_options(copy) if option.startswith("-I..")]
            settings = load_settings(None, {"jobs": 1, "target": given.target, "include_dirs": outside})
            with Scanner(settings, copy) if outside else nullcontext(scanner) as fitted:
                fix = fix_with(fitted, copy, Choice())
            write_all(fix.changes, copy)
            result = fix.after
            hipcc += ["-Ihip_compat", "-include", "hip_compat/hip_compat.h"] * bool(fix.changes)
        sources = cuda_sources(result)
        has_assembly = any(site.rule.endswith("-ptx") for site in result.sites)
        hipcc += [] if has_assembly else _DEPTHS[given.depth]
        return first_error(hipcc, sources, copy) if sources else "no CUDA source"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--shared", type=Path, help="headers that all programs use; converted with each")
    parser.add_argument("--hipcc", default=os.environ.get("HIPEST_HIPCC", "hipcc"))
    parser.add_argument("--hipify-perl", help="also measure this converter")
    parser.add_argument("--only-hipify", action="store_true", help="measure nothing else")
    parser.add_argument(
        "--depth", choices=_DEPTHS, default="object", help="how far to go, without inline PTX"
    )
    parser.add_argument("--rocm", default=os.environ.get("ROCM_PATH", "/opt/rocm"), help="where ROCm is")
    parser.add_argument("--target", default="gfx942")
    given = parser.parse_args()
    tools = ["hipest fix"] * (not given.only_hipify) + ["hipify-perl"] * bool(given.hipify_perl)
    compiled = Counter[str]()
    with Scanner(
        load_settings(None, {"jobs": 1, "target": given.target}), Path(tempfile.gettempdir())
    ) as scanner:
        for folder in given.folders:
            for tool in tools:
                try:
                    error = measure(tool, folder.resolve(), scanner, given)
                except HipestError as refusal:
                    error = str(refusal)
                compiled[tool] += error is None
                print(f"{folder.name}: {tool}: {error or 'compiles'}", file=sys.stderr, flush=True)
    print(f"| Converter | Programs that compile for {given.target} |\n|---|---|")
    for tool in tools:
        print(f"| {tool} | {compiled[tool]} of {len(given.folders)} |")


if __name__ == "__main__":
    main()
