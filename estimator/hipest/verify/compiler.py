"""Drives a HIP compiler, and reads its errors.

Each header that is missing gets a stand-in, so that the rest of its source is checked too.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hipest.rules.ruleset import RuleSet
from hipest.util.boundary import Boundary
from hipest.util.progress import Progress
from hipest.verify.tools import Finished, Runner

Location = tuple[str, int]

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_QUOTED_SOURCE = re.compile(r" *\d* \|( |$)")
_INCLUDED_FROM = re.compile(r"In file included from (.+):(\d{1,9}):$")
_DIAGNOSTIC = re.compile(
    r"(?:(?P<file>.+?):(?P<line>\d{1,9}):(?:\d+:)? |[^\s:]+: )?"
    r"(?P<level>fatal error|error|warning|note): (?P<message>.*)"
)
_MISSING = re.compile(r"'(.*)' file not found")
_DRIVER = re.compile(r".* command failed (with exit code|due to signal)|cannot compile inline asm")
_UNKNOWN_NAME = re.compile(
    r"undeclared|unknown (?:type|template) name|no (?:member|type|template) named|incomplete|not defined"
    r"|^expected |does not (?:name|refer to) a|type specifier is required|undefined template"
)
_NAMED = re.compile(r"(?:undeclared identifier|unknown type name|no template named) '(\w+)'")
_ABOUT_THE_GPU = re.compile(
    r"identifier '__\w+'|(?:identifier|name) '(?:__(?:nv|half|hip)\w*|hip[A-Z]\w*)'"
    r"|__(?:device|host|global|shared|constant)__|in asm"
    r"|^no matching function for call to '(?:__|atomic|hip[A-Z])|cannot be narrowed|'register' storage"
    r"|missing 'typename'|use 'template' keyword|mask must be a 64-bit|exceeds limit"
)


@dataclass
class Error:
    message: str
    fatal: bool
    """The compiler reports nothing after it."""
    place: Location | None
    included_from: list[Location]
    """The innermost first."""
    notes: list[Location] = field(default_factory=list)
    """Where macros were expanded and templates instantiated, and what declarations were involved."""
    wrong_side: bool = False
    """A note says that a device function was called from the host, or the other way round."""

    @property
    def missing_header(self) -> str | None:
        match = _MISSING.match(self.message)
        return match[1] if match else None

    @property
    def unknown_name(self) -> str:
        match = _NAMED.search(self.message)
        return match[1] if match else ""

    @property
    def is_about_an_unknown_name(self) -> bool:
        return _UNKNOWN_NAME.search(self.message) is not None

    @property
    def is_about_the_gpu(self) -> bool:
        """It is of a kind that no missing third-party header explains."""
        return self.wrong_side or _ABOUT_THE_GPU.search(self.message) is not None


def parse_errors(output: str) -> list[Error]:
    errors: list[Error] = []
    current: Error | None = None
    # clang prints the chain of includes only when it differs from the last one printed.
    chains: dict[str, list[Location]] = {}
    chain: list[Location] = []
    for line in _COLOUR.sub("", output).split("\n"):
        if match := _INCLUDED_FROM.match(line):
            chain.insert(0, (match[1], int(match[2])))
        elif not _QUOTED_SOURCE.match(line) and (match := _DIAGNOSTIC.match(line)):
            place = (match["file"], int(match["line"])) if match["file"] else None
            if place and chain:
                chains[place[0]], chain = chain, []
            if match["level"] == "note":
                if current and place:
                    current.notes.append(place)
                    current.wrong_side |= "not viable: call to __" in match["message"]
            elif match["level"] == "warning" or (place is None and _DRIVER.match(match["message"])):
                current = None
            else:
                included_from = chains.get(place[0], []) if place else []
                current = Error(match["message"], match["level"] != "error", place, included_from)
                errors.append(current)
    return errors


def trouble(run: Finished) -> str:
    """What went wrong, to follow the words "the compiler"."""
    if run.code is None:
        return "ran out of time"
    lines = [error.message for error in parse_errors(run.output)] or run.output.strip().splitlines()
    return f"ended with code {run.code}" + (f": {lines[0][:200]}" if lines else "")


_PROBE = "#include <hip/hip_runtime.h>\n__global__ void probe(int *out) { *out = threadIdx.x; }\n"
_RUNTIME_HEADER = re.compile(r"^\. (.*)[/\\]hip[/\\]hip_runtime\.h$", re.MULTILINE)
_SEARCHED = re.compile(r"^ (/\S*)$", re.MULTILINE)
_OPENED = re.compile(r"^(\.+) (.*)\n", re.MULTILINE)
"""What `-H` prints of each header, with a dot for each level."""
_FOLDER_OPTION = re.compile(r"-(?:I|isystem|iquote|idirafter)(.+)")
_MOST_STAND_INS = 40
_DEEP = Path(*"d" * 12)  # room for the `../` of an include
_NOT_RUN = Finished(None, "")
_DEVICE_SIDE_FAILED = "generated when compiling for gfx"


@dataclass
class Attempt:
    """One source on its way through the compiler."""

    command: list[str]
    folder: Path
    """Where its stand-ins go. The compiler looks there last."""
    run: Finished = _NOT_RUN
    stops: list[Error] = field(default_factory=list)
    """The errors up to each missing header that got a stand-in."""
    stand_ins: dict[str, str | None] = field(default_factory=dict)
    """Each such header, with the HIP header that was read in its place, if there is one."""


class Compiler:
    """A bare hipcc is told what to do. Any other command is the user's own, and only gets more options."""

    def __init__(self, words: Sequence[str], runner: Runner, rules: RuleSet, inside: Boundary) -> None:
        """`inside` has the project and its copy."""
        self._runner, self._rules, self._inside = runner, rules, inside
        self.is_hipcc = len(words) == 1 and Path(words[0]).name == "hipcc"
        # Code is generated, because inline assembly and shared-memory limits pass a syntax check.
        flags = f"-x hip --offload-arch={runner.target} -std=c++17 -w -ferror-limit=0 -c -o {os.devnull}"
        self.command = [*words, *flags.split()] if self.is_hipcc else [*words]
        self.library_options: list[str] = []
        """They lead to headers such as `hipblas.h`, which the converters include without their folder."""
        self._own_folders: list[str] = []
        """Where it looks for headers by itself."""

    def probe(self) -> str | None:
        """Why it cannot be used, if so. Its errors would look like a scan that missed everything."""
        runner, rules = self._runner, self._rules
        source = runner.folder / "probe.cu"
        source.write_text(_PROBE)
        plain, listing = runner.run([[*self.command, str(source)], [*self.command, "-H", "-v", str(source)]])
        if plain.code != 0:
            return f"On a minimal HIP file, the compiler {trouble(plain)}"
        self._own_folders = _SEARCHED.findall(listing.output)
        if match := _RUNTIME_HEADER.search(listing.output):
            headers = {row.hip for row in (*rules.headers.values(), *rules.later.values())}
            root = Path(match[1])  # which the compiler searches by itself only for HIP sources
            self.library_options = [f"-idirafter{folder}" for folder in (root, *_subfolders(root, headers))]
        return None

    def compile_all(self, commands: Mapping[str, list[str]], progress: Progress | None) -> dict[str, Attempt]:
        """Each command ends in its source."""
        attempts = {}
        for number, (source, (*options, path)) in enumerate(commands.items()):
            folder = self._runner.folder / "stand-ins" / str(number)
            attempts[source] = Attempt([*options, "-H", f"-idirafter{folder / _DEEP}", path], folder)
        pending = list(attempts.values())
        while pending:
            pending = stopped = self._advance(pending, [], progress)
            while stopped and self.is_hipcc:  # preprocessing is the quickest way to the next missing header
                stopped = self._advance(stopped, ["-E", "--cuda-device-only"], None)

        # clang does not start on the host side once the device side has failed.
        halved = [a for a in attempts.values() if self.is_hipcc and _DEVICE_SIDE_FAILED in a.run.output]
        host_only = ["--cuda-host-only", "-fsyntax-only"]
        hosts = self._runner.run([attempt.command + host_only for attempt in halved], progress)
        for attempt, host in zip(halved, hosts, strict=True):
            output = attempt.run.output + self._kept_inside(host, attempt.command).output
            attempt.run = attempt.run._replace(output=output)
        return attempts

    def _advance(
        self, attempts: list[Attempt], options: list[str], progress: Progress | None
    ) -> list[Attempt]:
        """Runs them, and gives those that stopped at a missing header which now has a stand-in."""
        runs = self._runner.run([attempt.command + options for attempt in attempts], progress)
        for attempt, run in zip(attempts, runs, strict=True):
            attempt.run = self._kept_inside(run, attempt.command)
        return [attempt for attempt in attempts if _add_stand_in(attempt, self._rules)]

    def _kept_inside(self, run: Finished, command: list[str]) -> Finished:
        """Errors quote names, so none is kept if the project's code led the compiler to a file outside."""
        given = (match[1] for word in command if (match := _FOLDER_OPTION.fullmatch(word)))
        searched = (*self._own_folders, *given)
        installed = [f"{folder}/" for folder in searched if not self._inside.holds(folder)]
        trusted_below = None
        for dots, path in _OPENED.findall(run.output):
            if trusted_below is not None and len(dots) > trusted_below:
                continue
            names = (path.removeprefix(folder) for folder in installed if path.startswith(folder))
            trusted_below = len(dots) if any(".." not in name for name in names) else None
            if trusted_below is None and not self._inside.holds(self._runner.folder / path):
                return Finished(1, "it includes a file outside the project, so its errors are not shown")
        return run._replace(output=_OPENED.sub("", run.output))


def _subfolders(root: Path, headers: Iterable[str]) -> list[Path]:
    """Those of ROCm's include folder that are named after one of the headers, and hold it."""
    paths = (root / Path(name).stem / Path(name).name for name in headers if name.endswith(".h"))
    return sorted({path.parent for path in paths if path.is_file()})


def _add_stand_in(attempt: Attempt, rules: RuleSet) -> bool:
    """Whether a missing header stopped the last run, and will not stop the next."""
    errors = parse_errors(attempt.run.output)
    header = errors[-1].missing_header if errors and errors[-1].fatal else None
    if not header or header in attempt.stand_ins or len(attempt.stand_ins) >= _MOST_STAND_INS:
        return False
    path = Path(os.path.normpath(attempt.folder / _DEEP / header))
    if not path.is_relative_to(attempt.folder):
        return False
    counterpart = _counterpart(header, rules)
    try:
        for folder in (attempt.folder / _DEEP, path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#include <{counterpart}>\n" if counterpart else "")
    except (OSError, ValueError):  # no name that a file can have
        return False
    attempt.stops += errors
    attempt.stand_ins[header] = counterpart
    return True


def _counterpart(header: str, rules: RuleSet) -> str | None:
    """The header that a porter would write, by the converters' tables."""
    folder = header.partition("/")[0] + "/"
    names = [
        rules.pytorch.rewritten_include(header) if rules.pytorch.is_meant_for(header) else None,
        *(row.hip for name, row in rules.headers.items() if name.startswith(folder)),  # CUB's whole library
    ]
    return next((name for name in names if name and name != header), None)
