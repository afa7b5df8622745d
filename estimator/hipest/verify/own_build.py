"""Runs the user's own AMD build in a copy of the tree, and judges it by what it printed and made.

Nothing else in hipest runs a build.
"""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from hipest.config import Settings
from hipest.errors import HipestError
from hipest.inputs.disk import DiskTree
from hipest.model import Hint, Result, Site
from hipest.pipeline import Scanner
from hipest.rules.ruleset import RuleSet
from hipest.util.binaries import dynamic_symbols, read_binary
from hipest.util.files import relative, shown
from hipest.util.groups import group_by
from hipest.util.paths import tails
from hipest.verify.compiler import parse_errors
from hipest.verify.findings import COMPILE_ERROR, cause_of, error_site
from hipest.verify.report import BuildCause, BuildError, BuildVerification, Disagreement, Stage
from hipest.verify.sources import SourceTexts
from hipest.verify.tools import Finished, Runner

# A configured build folder holds the paths of the original, and would build there.
_CONFIGURED = frozenset(["CMakeFiles", "meson-private"])
_GENERATED = _CONFIGURED | {"CMakeCache.txt", "Makefile", "build.ninja"}
_BUILT = (".o", ".obj", ".lo", ".a", ".so")
_STALE = 1
"""The time given to what an earlier build made: older than any source, so that it is made again."""
# A build's trials of compilers are no products. But one that enables CMake's language CUDA needs nvcc.
_PROBE = re.compile(
    r"(?:^|/)(?:CMakeFiles/(?:Check\w+/|CMake\w+/|\d[\d.]+/(?!CompilerIdCUDA/a\.out))|meson-private/)"
)
# As GNU ld, gold and lld word them.
_LINK_ERRORS = {
    r"undefined reference to [`'](.+)'|undefined (?:hidden |protected )?symbol: (.+)": "undefined symbol",
    r"multiple definition of [`'](.+?)'|duplicate symbol: (.+)": "duplicate symbol",
    r"cannot find (-l[^\s:]+)|unable to find library (-l\S+)": "no library",
}
_LAST_LINES = 12

_Found = Iterator[tuple[Stage, BuildError]]


def verify_build(
    tree: DiskTree, settings: Settings, command: str, timeout: float, *, with_result: bool
) -> tuple[BuildVerification, Result | None]:
    """`with_result` asks for the scan too, with the errors that it missed as sites."""
    with tempfile.TemporaryDirectory(prefix="hipest-") as name, Scanner(settings, tree.root) as scanner:
        result, folder = scanner.scan(tree, what_if=False), Path(name).resolve()
        copy, sources = folder / "copy" / tree.root.name, SourceTexts(tree, result, scanner)
        _copy(tree.root.resolve(), copy, folder)
        before = _times(copy)
        # With -k, make goes on after an error, so that one run shows all causes.
        script = 'cd "$1" && export MAKEFLAGS="$MAKEFLAGS -k" && exec sh -c "$2"'
        runner = Runner(folder, 1, timeout, result.yardstick.target)
        [run] = runner.run([["sh", "-c", script, "sh", str(copy), command]])
        made = [path for path, time in _times(copy).items() if before.get(path) != time]
        outcome = _Outcome(run, copy, made, sources, scanner.rules)
        causes = _by_cause(outcome.errors, result.sites)
        found = BuildVerification(
            project=result.project,
            yardstick=result.yardstick,
            command=shown(command),
            passed=not causes,
            exit_code=run.code,
            linked=tuple(map(shown, outcome.linked)),
            causes=causes,
            last_lines=tuple(run.output.splitlines()[-_LAST_LINES:]) if outcome.is_unexplained else (),
        )
        if not with_result:
            return found, None
        result = scanner.scan_in_full(
            tree, added=list(_missed(causes, result, sources, scanner.rules))
        ).result
        note = (
            "passed." if found.passed else f"failed. What the scan missed are the sites of {COMPILE_ERROR}."
        )
        hint = Hint("verify", None, None, f"The project's own AMD build was run, and {note}")
        return found, replace(result, hints=(hint, *result.hints))


def _copy(root: Path, copy: Path, temporary: Path) -> None:
    """A link into the tree leads into the copy, so that the build cannot write to the original through it."""

    def left_out(folder: str, names: list[str]) -> set[str]:
        generated = () if _CONFIGURED.isdisjoint(names) else _GENERATED
        return {name for name in names if name in (".git", *generated) or Path(folder, name) == temporary}

    def copy_file(source: str, target: str) -> None:
        if Path(source).is_file():  # and no pipe or socket
            with Path(shutil.copy2(source, target)).open("rb") as stream:
                if source.endswith(_BUILT) or stream.read(4) == b"\x7fELF":
                    os.utime(target, (_STALE, _STALE))

    try:
        shutil.copytree(root, copy, symlinks=True, ignore=left_out, copy_function=copy_file)
        for link in [path for path in copy.rglob("*") if path.is_symlink()]:
            target = Path(os.path.realpath(root / link.relative_to(copy)))
            link.unlink()
            link.symlink_to(copy / target.relative_to(root) if target.is_relative_to(root) else target)
    except OSError as error:
        raise HipestError(f"cannot copy {root} for the build: {error}") from error


def _times(copy: Path) -> dict[str, int]:
    files = (path for path in sorted(copy.rglob("*")) if path.is_file() and not path.is_symlink())
    return {relative(path, copy): path.stat().st_mtime_ns for path in files}


class _Outcome:
    """What went wrong in one run, and what it linked for AMD."""

    def __init__(
        self, run: Finished, copy: Path, made: Sequence[str], sources: SourceTexts, rules: RuleSet
    ) -> None:
        self._copy, self._sources, self._rules = copy, sources, rules
        self._by_tail = group_by(lambda pair: pair[0], ((t, p) for p in sources.text for t in tails(p)))
        self.linked: list[str] = []
        self.errors = list(self._printed(run.output)) if run.code != 0 else []
        self.is_unexplained = run.code != 0 and not self.errors
        self.errors += self._products(made, is_complete=run.code == 0)
        if run.code is None:
            self.errors.append(("build", BuildError(None, None, "The build ran out of time")))
        elif self.is_unexplained:
            self.errors.append(("build", BuildError(None, None, f"The build ended with code {run.code}")))
        elif not (self.errors or self.linked):
            message = "The build linked nothing for AMD inside the project"
            self.errors.append(("build", BuildError(None, None, message)))

    def _printed(self, output: str) -> _Found:
        output = output.replace(f"{self._copy}/", "")
        for error in (error for error in parse_errors(output) if error.place):
            places = filter(None, [error.place, *error.notes, *error.included_from])
            own = ((path, line) for name, line in places if (path := self._project_file(name)))
            file, line = next(own, (None, None))
            yield "compile", BuildError(file, line, error.message)
        for pattern, what in _LINK_ERRORS.items():
            for symbol in dict.fromkeys(gnu or lld for gnu, lld in re.findall(pattern, output)):
                yield "link", self._at_first_use(symbol, f"{what} '{symbol}'")

    def _project_file(self, name: str) -> str | None:
        """A compiler names a file from the folder that it runs in, which the output need not show."""
        path = re.sub(r"^(\.\./)+", "", os.path.normpath(name))
        found = [file for _, file in self._by_tail.get(path, ())]
        return path if path in found else found[0] if len(found) == 1 else None

    def _at_first_use(self, symbol: str, message: str) -> BuildError:
        name = symbol.partition("(")[0].partition("<")[0].rpartition("::")[2].rpartition(" ")[2]
        for path, text in sorted(self._sources.text.items()) if name.isidentifier() else ():
            if name in text and (use := re.search(rf"\b{name}\b", text)):
                return BuildError(path, text.count("\n", 0, use.start()) + 1, message)
        return BuildError(None, None, message)

    def _products(self, made: Sequence[str], is_complete: bool) -> _Found:
        """The files tell which tools made them, by whatever name or path those were called."""
        symbols = defaultdict[str, bool](bool)
        for path in (path for path in made if not _PROBE.search(path)):
            try:
                binary = read_binary(self._copy / path, self._rules.nvidia_links)
            except HipestError:
                if is_complete:
                    raise
                continue  # the build broke off while it wrote the file
            if binary is None:
                continue
            if binary.nvidia_code:
                yield (
                    "vendor",
                    BuildError(None, None, f"NVIDIA's 'nvcc' or its static runtime made {shown(path)}"),
                )
            for library in binary.nvidia_libraries:
                yield (
                    "vendor",
                    BuildError(None, None, f"NVIDIA's 'lib{library}' is linked into {shown(path)}"),
                )
            if binary.is_linked:
                self.linked += [path] if binary.amd_code or binary.amd_runtime else []
                for name, is_defined in dynamic_symbols(self._copy / path).items():
                    symbols[name] |= is_defined
        archives = (path for path in made if path.endswith(".a"))
        self.linked += (path for path in archives if b".hip_fatbin" in (self._copy / path).read_bytes())
        # A shared library links without what it calls, and fails only when it is loaded.
        for name in (name for name, is_defined in symbols.items() if not is_defined):
            if self._rules.is_renamed(name):
                yield "vendor", self._at_first_use(name, f"only NVIDIA's libraries define '{name}'")


def _by_cause(errors: Sequence[tuple[Stage, BuildError]], sites: Sequence[Site]) -> tuple[BuildCause, ...]:
    """An error at a line with work has that site's cause. Any other has the name that it is about."""
    work = (site for site in sites if site.breaks == "build" or site.suppressed)
    at_line = {(site.file, line): site for site in work for line in range(site.line, site.end_line + 1)}
    groups = defaultdict[tuple[Stage, str], list[BuildError]](list)
    for stage, error in dict.fromkeys(errors):
        site = at_line.get((error.file, error.line)) if error.file and error.line else None
        groups[stage, site.cause if site else cause_of(error.message)].append(
            replace(error, predicted=bool(site))
        )
    causes = (BuildCause(stage, cause, tuple(found)) for (stage, cause), found in groups.items())
    return tuple(sorted(causes, key=lambda each: -len(each.errors)))


def _missed(
    causes: Sequence[BuildCause], result: Result, sources: SourceTexts, rules: RuleSet
) -> Iterator[Site]:
    """One site for each line. A cause with no line gets one at the build, or at the folder."""
    build_file, places = result.amd_support.file if result.amd_support else None, dict[object, Disagreement]()
    for cause in causes:
        for error in (error for error in cause.errors if not error.predicted):
            file, line = (error.file, error.line) if error.file else (build_file or ".", None)
            found = Disagreement("unpredicted-error", file, line, error.message, sources.line(file, line))
            places.setdefault((file, line or cause.cause), found)
    return (error_site(each, rules.rules[COMPILE_ERROR]) for each in places.values())
