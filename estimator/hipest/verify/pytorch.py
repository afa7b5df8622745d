"""Converts extensions with an installed PyTorch's own converter, and says how to compile them."""

import json
import re
import shutil
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError
from hipest.model.notes import Extension
from hipest.rules.ruleset import RuleSet
from hipest.util.paths import matches
from hipest.verify.conversion import Converted, split_added_line
from hipest.verify.sources import Copy, SourceTexts
from hipest.verify.tools import Finished, Runner

GET_PYTORCH = "Any build of PyTorch has the converter: pass --python with the interpreter that has it."


class Installation(NamedTuple):
    python: str
    folder: Path
    python_headers: str


def find_pytorch(python: str | None, runner: Runner) -> Installation | None:
    """In the given interpreter, or else in hipest's own or the one on PATH."""
    for program in [python] if python else filter(None, [sys.executable, shutil.which("python3")]):
        run = _drive(program, runner)
        if answer := re.search(r'^\[".*"\]$', run.output, re.MULTILINE):
            folder, headers = json.loads(answer[0])
            return Installation(program, Path(folder), headers)
        if python:
            raise HipestError(f"cannot use --python {python}: {_last_line(run)}")
    return None


def _drive(python: str, runner: Runner, *arguments: str) -> Finished:
    # A script's own folder is searched first for imports, and the modules beside this one must not be found.
    script = shutil.copy(Path(__file__).with_name("torch_driver.py"), runner.folder)
    [run] = runner.run([[python, "-B", str(script), *arguments]])
    return run


def _last_line(run: Finished) -> str:
    return "it ran out of time" if run.code is None else run.output.strip().rpartition("\n")[2][:200]


class ExtensionBuild:
    def __init__(
        self, torch: Installation, extensions: Sequence[Extension], runner: Runner, rules: RuleSet
    ) -> None:
        self._torch, self._extensions, self._runner, self._rules = torch, extensions, runner, rules
        self._hip_headers = runner.folder / "torch-headers"

    def describe(self) -> str:
        file = self._torch.folder / "version.py"
        version = re.search(r"__version__ = '(.*)'", file.read_text() if file.is_file() else "")
        return f"{self._torch.folder / 'utils/hipify'}" + (f" (PyTorch {version[1]})" if version else "")

    def convert(self, sources: SourceTexts, files: list[str], left: Collection[str]) -> dict[str, Converted]:
        """All the `files`, opened by the converter or not. The scan predicts that it skips the `left`."""
        stage = self._runner.folder / "extensions"
        copy = Copy(stage, sources, {path: sources.text[path] for path in files})
        listed = [extension for extension in self._extensions if extension.listed]
        reached = sources.included(path for extension in listed for path in extension.sources)
        # No known call leads to the rest, so the converter is given each of them by name.
        rest = [str(copy.path(path)) for path in files if path not in reached and path not in left]
        calls = [self._call(extension, set(files), copy) for extension in listed]
        self._run([*calls, self._job(stage, rest, [], at_run_time=False)])
        after = {path: copy.path(path).read_bytes().decode(errors="replace") for path in files}
        return {path: split_added_line(sources.text[path], text) for path, text in after.items()}

    def _call(self, extension: Extension, files: set[str], copy: Copy) -> dict[str, object]:
        home = self._runner.folder / "build" if extension.folder is None else copy.path(extension.folder)
        folders = sorted({str(parent) for path in files for parent in Path(path).parents})
        named = [f for pattern in extension.include_dirs for f in folders if matches(pattern, f)]
        own = [str(copy.path(path)) for path in sorted(extension.sources) if path in files]
        return self._job(home, own, [str(copy.path(f)) for f in named], at_run_time=extension.folder is None)

    def _job(self, folder: Path, files: list[str], dirs: list[str], at_run_time: bool) -> dict[str, object]:
        folder.mkdir(parents=True, exist_ok=True)
        return {"folder": str(folder), "sources": files, "include_dirs": dirs, "at_run_time": at_run_time}

    def _run(self, jobs: list[dict[str, object]]) -> None:
        work = self._runner.folder / "work.json"
        work.write_text(json.dumps(jobs))
        run = _drive(self._torch.python, self._runner, str(work))
        if run.code != 0:
            raise HipestError(f"PyTorch's converter in {self._torch.folder} failed: {_last_line(run)}")

    def make_headers(self) -> None:
        """Only a ROCm build of PyTorch has ATen/hip and c10/hip. It gets them from this converter too."""
        if (self._torch.folder / "include/c10/hip").is_dir():
            return
        known, include, copies = self._rules.data.pytorch, self._torch.folder / "include", []
        for header in (path for folder in known.gpu_folders for path in (include / folder).rglob("*.*")):
            name = header.relative_to(include).as_posix()
            for old, new in known.renames.items():
                name = name.replace(old, new)
            (self._hip_headers / name).parent.mkdir(parents=True, exist_ok=True)
            copies.append(str(shutil.copyfile(header, self._hip_headers / name)))
        for name in known.configured_headers:
            (self._hip_headers / name).parent.mkdir(parents=True, exist_ok=True)
            (self._hip_headers / name).touch()
        self._run([self._job(self._hip_headers, copies, [], at_run_time=False)])

    def options(self, source: str, on_device: bool) -> Iterator[str]:
        behaviour, include = self._rules.data.pytorch, self._torch.folder / "include"
        yield from behaviour.options
        if on_device:
            yield from behaviour.device_options
        folders = (include, include / "torch/csrc/api/include", self._hip_headers, self._torch.python_headers)
        yield from (f"-I{folder}" for folder in folders)
        own = next((extension.options for extension in self._extensions if source in extension.sources), ())
        # PyTorch renames CUDA in the device compiler's flags, as in -U__CUDA_NO_HALF_OPERATORS__.
        yield from (re.sub(r"^([^=]*?)CUDA", r"\1HIP", option) if on_device else option for option in own)
