"""Reads CMake, Make, shell, Docker and compose files, which are searched and not parsed."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate

from msgspec.structs import replace

from hipest.extract.build.manifests import (
    conda_requirement,
    last_part,
    public_address,
    requirement,
    with_options,
)
from hipest.extract.suppressions import in_script
from hipest.model.facts import SuppressionComment
from hipest.model.notes import Mark, Notes, Requirement, Use
from hipest.rules.ecosystem import Ecosystem
from hipest.util.paths import joined
from hipest.util.patterns import Searched

_QUOTED = r"""\\.|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_SHELL_COMMENT = re.compile(rf"{_QUOTED}|(?P<comment>(?<![^\s;@])#.*)")
_COMMENTS = {
    "make": re.compile(rf"{_QUOTED}|(?P<comment>(?<![$])#(?:\\\n|.)*)"),
    "cmake": re.compile(r'\\.|"(?:[^"\\]|\\[\s\S])*+"|(?P<comment>#\[(=*)\[[\s\S]*?(?:\]\2\]|\Z)|#.*)'),
}
_LONGEST_PATH = 500
_BLANKS = re.compile(r" (?<!  ) *+$", re.MULTILINE)  # what comments leave behind


def _blank(match: re.Match[str]) -> str:
    return "\n".join(" " * len(line) for line in match[0].split("\n"))


def line_ends(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def without_comments(text: str, kind: str = "shell") -> str:
    """The same length and lines, with spaces where the comments were."""
    return _COMMENTS.get(kind, _SHELL_COMMENT).sub(lambda m: _blank(m) if m["comment"] else m[0], text)


def line_finder(text: str) -> Callable[[int], int]:
    starts = [*accumulate([len(line) + 1 for line in text.split("\n")[:-1]], initial=0)]
    return lambda offset: bisect_right(starts, offset)


def suppressions(text: str) -> list[SuppressionComment]:
    return in_script(text, without_comments(text))


def read_script(text: str, kind: str, notes: Notes, known: Ecosystem) -> None:
    code = re.sub(known.patterns["prose"], _blank, _BLANKS.sub("", without_comments(text, kind)))
    line_at = line_finder(code)
    notes.rocm_branch = any(Searched(code).matches(known.patterns["rocm_branch"]))
    search(code, kind, line_at, notes, known)
    read_installs(code, line_at, notes, known)


def read_guide(text: str, notes: Notes, known: Ecosystem) -> None:
    """A README, or a script for Windows."""
    code = re.sub(known.patterns["remark"], "", without_comments(text), flags=re.MULTILINE)
    code = re.sub(known.patterns["continued"], r"\\", code, flags=re.MULTILINE)
    read_installs(code, line_finder(code), notes, known, mentioned=True)


def read_python_installs(text: str, notes: Notes, known: Ecosystem) -> None:
    line_at, commands, lines = line_finder(text), list[str](), list[int]()
    for found in re.finditer(known.patterns["python_install"], text, re.MULTILINE):
        lines.append(line_at(found.start()))
        commands.append(re.sub(r"""\bf?["']|["',\]\s]""", " ", found["call"] or ""))
        listed = (found["listed"] or "").split('"')[1::2]
        notes.requirements += filter(None, (requirement(entry, lines[-1]) for entry in listed))
    number_at = line_finder(code := "\n".join(commands))
    read_installs(code, lambda offset: lines[number_at(offset) - 1], notes, known, mentioned=True)


def search(code: str, kind: str, line_at: Callable[[int], int], notes: Notes, known: Ecosystem) -> None:
    """Notes what the advice for this kind of file looks for, and the link flags."""
    searched = Searched(code)
    host_standards = _host_standards(searched, known)
    for advice in (advice for advice in known.advice if kind in advice.kinds and advice.family != "python"):
        first = len(notes.marks)
        for match in (match for pattern in advice.patterns for match in searched.matches(pattern)):
            group = "at" if "at" in match.re.groupindex else 0
            text, at = " ".join(match[group].split()), match.start(group)
            notes.marks.append(Mark(advice.id, text, line_at(at), host_only=at in host_standards))
        if notes.marks[first:] and any(re.search(cure, code) for cure in advice.cured_by):
            del notes.marks[first:]
    notes.links += [Use(each[1], line_at(each.start())) for each in searched.matches(known.patterns["link"])]


def _host_standards(code: Searched, known: Ecosystem) -> set[int]:
    """The offset of each `-std` in CXXFLAGS and its like, unless nvcc gets that variable too."""
    found = list(code.matches(known.patterns["host_standard"]))
    lines = known.pattern("flags_for_nvcc").findall(code.text) if found else []
    shared = set(re.findall(r"\w+", " ".join(lines)))
    return {each.end() for each in found if each["name"] not in shared}


def note_indexes(code: str, notes: Notes, known: Ecosystem) -> None:
    """A choice between CUDA and the CPU still leaves an AMD GPU without its build."""
    notes.cuda_index = bool(known.pattern("cuda_index").search(code))
    others = known.pattern("other_index").findall(code)
    notes.other_index = any(not notes.cuda_index or not re.search("cpu|xpu", text) for text in others)


def read_installs(
    code: str, line_at: Callable[[int], int], notes: Notes, known: Ecosystem, mentioned: bool = False
) -> None:
    """The packages on `pip install` and `conda install` command lines, and the clones that they install."""
    folder, clones = "", dict[str, str]()
    for command in Searched(code).matches(known.patterns["install"]):
        parts = command.groupdict()
        if parts.get("folder"):
            folder = joined(folder, parts["folder"].strip("\"'"))[-_LONGEST_PATH:]
        elif parts.get("clone"):
            address = public_address(parts["clone"])
            clones[last_part((parts["into"] or address).strip("\"'"))] = address
        else:
            placed = (_placed(entry, folder, clones) for entry in _installed(command, line_at, notes, known))
            entries = [replace(entry, mentioned=mentioned) for entry in placed if entry.name]
            notes.requirements += with_options(entries, command[0], known)


def _installed(
    command: re.Match[str], line_at: Callable[[int], int], notes: Notes, known: Ecosystem
) -> Iterator[Requirement]:
    if command["packages"] is None:  # setup.py install
        yield Requirement("", (), ".", line_at(command.start()), origin="local", detail=".")
        return
    parse = conda_requirement if command["conda"] else requirement
    if parse is requirement:
        notes.more_requirements += known.pattern("more_requirements").findall(command["packages"])
    previous = ""
    for word in re.finditer(r""""[^"\n]*"|'[^'\n]*'|[^\s\\]+""", command["packages"]):
        line = line_at(command.start("packages") + word.start())
        if previous not in known.install_options and (found := parse(word[0].strip("\"'"), line)):
            yield found
        previous = word[0]


def _placed(entry: Requirement, folder: str, clones: Mapping[str, str]) -> Requirement:
    """A local path from the folder that the script is in, or else the clone that it leads into."""
    if entry.origin != "local":
        return entry
    path = entry.detail if entry.detail.startswith(("/", "$", "~")) else joined(folder, entry.detail)
    name = last_part(path)
    if address := next(
        filter(None, (clones.get(last_part(part)) for part in path.split("/")[::-1] if last_part(part))), None
    ):
        return replace(
            entry, name=last_part(address) if name in clones else name, origin="git", detail=address
        )
    # `pip install .` outside a clone is the project itself, wherever a container has put it.
    return replace(entry, name=entry.name and name, detail=path)
