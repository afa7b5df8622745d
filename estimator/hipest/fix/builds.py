"""The switch that leads each CUDA build to the stand-in toolkit, and the command that builds."""

import ast
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from hipest.builds.files import nested
from hipest.builds.parse import parse_commands
from hipest.builds.stand_in import StandIn
from hipest.fix.contents import by_pytorch
from hipest.fix.text import Change, StoredText
from hipest.model import Result
from hipest.model.compat import CMAKE, EXTENSION, FOLDER, MAKE, SIGNATURE, SWITCH, TOOLKIT
from hipest.rules.fixes import MAIN_HEADER
from hipest.util.paths import folder_of
from hipest.util.words import count

LIBRARIES = "libraries.txt"
_SHARED = (TOOLKIT, "toolkit.txt", "nvcc.sh")
SCRIPTS = (*_SHARED, MAKE, CMAKE, EXTENSION)
_MOST_COMMANDS = 3
_NVIDIAS_FOLDER = r"/(?:usr/local|usr/lib|opt)/cuda(?:-[\d.]+)?(?![\w.-])"
# What 0.2 made of a call that enables CUDA.
_WITHOUT_CUDA = re.compile(
    rf"^[ \t]*if\({SWITCH}\)\s+(include\({FOLDER}/{CMAKE}\)\s+)?"
    r"\w+[ \t]*\([^()]*\)\s+else\(\)\s+([^()]+\([^()]*\))\s+endif\(\)",
    re.MULTILINE,
)


class LeftAloneError(Exception):
    """Says why a build file gets no switch."""


@dataclass
class BuildChanges:
    support: dict[str, None] = field(default_factory=dict)
    """The names of the scripts that the builds run."""
    edited: dict[str, bytes] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    """How to build, or why a file was left."""


def libraries(links: Sequence[str], existing: str | None) -> str:
    text = (
        existing
        or f"# {SIGNATURE}. ROCm libraries that the headers here use. Each is linked if it is needed.\n"
    )
    missing = [name for name in links if name not in text.split()]
    return "\n".join([text.removesuffix("\n"), *missing, ""]) if missing else text


def _argument(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return shlex.quote(f"./{path}" if path.startswith("-") else path)


def _pip(gpu: str, folder: str) -> str:
    """Without a slash, pip would take the folder for a package's name."""
    return f"PYTORCH_ROCM_ARCH={gpu} pip install --no-build-isolation {folder}{'' if folder == '.' else '/'}"


def plain_extensions(stand_in: StandIn, gpu: str, shown: str) -> list[str]:
    """How to build those for which PyTorch's own conversion is enough."""
    tops = [top for top, obstacle in stand_in.lacking.items() if top.endswith("setup.py") and not obstacle]
    return [f"Build with: {_pip(gpu, _argument(shown, folder_of(top)))}" for top in tops[:_MOST_COMMANDS]]


class Switches:
    def __init__(
        self, stand_in: StandIn, result: Result, read: Callable[[str], StoredText], kept: set[str], shown: str
    ) -> None:
        """`kept` are the scripts that the user has edited, and `shown` is the fixed folder as they see it."""
        self._stand_in, self._result, self._read, self._kept, self._shown = (
            stand_in,
            result,
            read,
            kept,
            shown,
        )
        self._gpu, self._changes = result.yardstick.target, BuildChanges()

    def changes(self, links: Sequence[str]) -> BuildChanges:
        stand_in, changes, commands = self._stand_in, self._changes, []
        tops = dict.fromkeys(stand_in.switched, "") | stand_in.lacking
        for top in sorted(tops, key=lambda top: (top.count("/"), top)):
            try:
                if tops[top]:
                    raise LeftAloneError(tops[top])
                commands.append(self._switch(top))
            except LeftAloneError as why:
                changes.advice.append(f"{top} gets no {SWITCH} switch: {why}.")
                commands += self._wrapped(top)
        commands += [
            command for path in stand_in.other_systems if not tops for command in self._wrapped(path)
        ]
        folder = self._path(FOLDER)
        headers = f"-I{folder} -include {self._path(FOLDER, MAIN_HEADER)}"
        flags = "".join(f" -l{name}" for name in links)
        if by_pytorch(self._result) and not any(top.endswith(".py") for top in tops):
            changes.advice.append(
                f"No setup.py builds the extension, so give both its compilers: {headers}{flags}"
            )
        elif not (commands or tops or ((support := self._result.amd_support) and support.has_build)):
            commands.append(f"hipcc --offload-arch={self._gpu} -x hip {headers} FILE.cu{flags}")
        elif not tops and not commands:
            changes.advice.append(
                f"The project has an AMD build of its own, so add this to it: {headers}{flags}"
            )
        changes.advice += [f"Build with: {command}" for command in commands[:_MOST_COMMANDS]]
        if commands[_MOST_COMMANDS:]:
            changes.advice.append(f"Likewise for {count(len(commands) - _MOST_COMMANDS, 'more build')}.")
        return changes

    def _path(self, *parts: str) -> str:
        return _argument(self._shown, *parts)

    def _switch(self, top: str) -> str:
        """Gives the command that builds."""
        folder, name = posixpath.split(top)
        compat, where = posixpath.relpath(FOLDER, folder or "."), self._path(folder)
        if name.endswith(".py"):
            self._edit(top, EXTENSION, lambda file: _for_pytorch(file, compat))
            return _pip(self._gpu, where)
        if name == "CMakeLists.txt":
            self._edit(top, CMAKE, lambda file: self._for_cmake(file, compat))
            given = "".join(f" {shlex.quote(f'-D{name}={value}')}" for name, value in self._cuda_on(top))
            build = self._path(folder, "build-hip")
            settings = f"-D{SWITCH}=ON -DHIP_ARCH={self._gpu}{given}"
            return f"cmake -S {where} -B {build} {settings} && cmake --build {build}"
        self._edit(top, MAKE, lambda file: _for_make(file, compat))
        self._redirect_tests(self._stand_in.files_of.get(top, []))
        options = [f"-C {where}"] if where != "." else []
        options += [] if name in ("Makefile", "makefile", "GNUmakefile") else [f"-f {shlex.quote(name)}"]
        given = "".join(f" {shlex.quote(f'{name}={value}')}" for name, value in self._cuda_on(top))
        return f"{' '.join(['make', *options])} {SWITCH}=1 HIP_ARCH={self._gpu}{given}{self._goal(top)}"

    def _goal(self, top: str) -> str:
        """`all`, or else the first that compiles CUDA, if Make's default goal may compile none."""
        targets = (each for each in self._stand_in.build.targets if each.top == top and not each.off)
        for_gpu = [each for each in targets if self._stand_in.compiles_cuda(each)]
        if by_default := [each for each in for_gpu if each.default]:
            return " all" if all(each.needs_all for each in by_default) else ""
        own = (each.name for each in for_gpu if folder_of(each.file) == folder_of(top))
        goal = next(filter(re.compile(r"\w[\w./+-]*").fullmatch, own), None)
        return f" {goal}" if goal else ""

    def _cuda_on(self, top: str) -> Iterator[tuple[str, str]]:
        """The project's own switches without which it builds no GPU code."""
        build = self._stand_in.build
        for name, value in build.switches.items():
            if name != SWITCH and name in build.options and build.top_of(build.options[name].file) == top:
                is_make = not top.endswith(".txt")
                yield name, {"ON": "1", "OFF": "0"}.get(value, value) if is_make else value

    def _wrapped(self, top: str) -> list[str]:
        """A build that has no switch can still be run with the stand-in."""
        folder, name = posixpath.split(top)
        command = {
            "meson.build": "sh -c 'meson setup build-hip && ninja -C build-hip'",
            "configure.ac": "sh -c './configure && make'",
            "setup.py": "pip install --no-build-isolation .",
        }.get(name)
        if command is None or top.startswith("../"):
            return []
        self._changes.support |= dict.fromkeys((*_SHARED, MAKE))
        script = posixpath.relpath(f"{FOLDER}/{TOOLKIT}", folder or ".")
        start = f"cd {where} && " if (where := self._path(folder)) != "." else ""
        return [f"{start}HIP_ARCH={self._gpu} bash {script} {command}"]

    def _file(self, path: str) -> StoredText:
        edited = self._changes.edited.get(path)
        return self._read(path) if edited is None else StoredText(edited)

    def _edit(self, path: str, script: str, changes_for: Callable[[StoredText], list[Change]]) -> None:
        if path not in self._stand_in.switched:
            file = self._file(path)
            self._changes.edited[path] = file.changed(changes_for(file))
        self._changes.support |= dict.fromkeys((*_SHARED, script))

    def _redirect_tests(self, paths: Sequence[str]) -> None:
        """`$(wildcard)` asks no shell, so there the stand-in must be named in the text."""
        files = {path: self._file(path) for path in paths if not path.startswith("../")}
        tests = "".join(found for file in files.values() for found in re.findall(r"wildcard\s.*", file.text))
        tested = "|".join(map(re.escape, {"wildcard", *re.findall(r"\$[({](\w+)[)}]", tests)}))
        pattern = rf"(?:\$\(wildcard\s+|^[ \t]*(?:export\s+)?(?:{tested})\s*[:?]?=\s*)({_NVIDIAS_FOLDER})"
        for path, file in files.items():
            found = re.finditer(pattern, file.text, re.MULTILINE)
            if changes := [Change(*each.span(1), f"$(or $(HIP_TOOLKIT),{each[1]})") for each in found]:
                self._changes.edited[path] = file.changed(changes)

    def _for_cmake(self, file: StoredText, compat: str) -> list[Change]:
        switch = f"if({SWITCH})\n  include({compat}/{CMAKE})\nendif()\n"
        if CMAKE in file.text:  # the switch of 0.2
            if self._kept & {CMAKE, "nvcc.sh"} or _WITHOUT_CUDA.sub("", file.text).count(SWITCH) > 2:
                raise LeftAloneError("it keeps that of an earlier release, which has been edited")
            return [
                Change(*found.span(), (switch.replace("\n", file.newline) if found[1] else "") + found[2])
                for found in _WITHOUT_CUDA.finditer(file.text)
            ]
        commands = parse_commands(file.text, "cmake")
        # Whatever stands before project() may look for CUDA already.
        leading = next((each for each in commands if not each.name.startswith("cmake_")), None)
        if leading is None or any(each.line < leading.line <= each.end_line for each in nested(commands)):
            raise LeftAloneError("its first commands share their lines, or cannot be parsed")
        before = [each.end_line or each.line for each in commands if each.line < leading.line]
        lines = f'option({SWITCH} "Build for AMD GPUs with HIP" OFF)\n{switch}'
        return [
            file.insertion(before[-1] + 1, f"\n{lines}")
            if before
            else file.insertion(leading.line, f"{lines}\n")
        ]


def _for_make(file: StoredText, compat: str) -> list[Change]:
    code = (n for n, line in enumerate(file.lines, 1) if not line.startswith("#") or line.endswith("\\"))
    line = next(code, 1)
    line += line > 1 and not file.lines[line - 1].strip()
    lines = f"ifeq ($({SWITCH}),1)\ninclude {compat}/{MAKE}\nendif\n\n"
    return [] if f"{FOLDER}/{MAKE}" in file.text else [file.insertion(line, lines)]


def _for_pytorch(file: StoredText, compat: str) -> list[Change]:
    """Just before the first statement that names PyTorch's module for extensions."""
    try:
        tree = ast.parse(file.text.encode("ascii", "replace").replace(b"?", b"_"))
    except (SyntaxError, ValueError):
        raise LeftAloneError("it cannot be parsed") from None
    simple = (node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    naming = (
        node for node in simple if "cpp_extension" in ast.unparse(node) and not isinstance(node, ast.Expr)
    )
    first = min(naming, key=lambda node: node.lineno, default=None)
    if first is None or (indent := file.lines[first.lineno - 1][: first.col_offset]).strip():
        raise LeftAloneError("it does not import torch.utils.cpp_extension on a line of its own")
    lines = (
        "from pathlib import Path as _Path",
        "from runpy import run_path",
        f'run_path(str(_Path(__file__).parent / "{compat}/{EXTENSION}"))  # for AMD GPUs',
    )
    return [file.insertion(first.lineno, "".join(f"{indent}{line}\n" for line in lines))]
