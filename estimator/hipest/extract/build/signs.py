"""Searches a build file of any build system for signs of an AMD build. This runs in the workers."""

import re
from collections import Counter

from hipest.extract.build.cmake_signs import sources_without, without_dead_arms, written_sources
from hipest.extract.build.scripts import line_finder, without_comments
from hipest.model.amd_build import BuildSigns
from hipest.rules.ruleset import RuleSet

_MACRO = re.compile(
    r"(?=[-/os_A-Z])(?:(?P<set>[-/]D[ \t]*|\b(?:option|set)\s*\(\s*)|(?<!\w))(?P<name>_*[A-Z]\w*)"
)
_TEMPLATE_LINE = re.compile(
    r"(?m)^[ \t]*#[ \t]*(?=(?:cmakedefine(?:01)?|mesondefine|define|undef)[ \t]+[A-Z_]+\b)"
)
_OTHER_COMMENT = r'(?m)^[ \t]*//.*|"""[\s\S]*?"""'
_HEADER = r"[\w./+-]*\w\.(?:h|hh|hpp|hxx|cuh|inc)\b"
_LONGEST_ASSIGNMENT = 200
_NEW_BLOCK = re.compile(
    r"(?im)^[ \t]*(?:(?:el(?:se)?|end)?if(?:n?eq|n?def)?|else|fi)\b.*|^[^\s=:][^=:\n]*:(?!=)"
)
_DEFINITION = re.compile(r"-D([A-Za-z_]\w*)(?:=(\d+))?(?![\w=$])")
_CMAKE_DEFINITIONS = re.compile(r"(?i)compile_definitions\s*\(([^()]*)\)")
_SETTING = re.compile(r"(?m)^(?!(?:CC|CXX|LD|\w*FLAGS|LDLIBS)\b)(\w+)[ \t]*[?:]?=.*")
_MAKE_RULE = re.compile(r"(?m)^[^\s=:][^=:\n]*:(?!=)(?P<needs>.*)(?P<recipe>(?:\n\t.*)+)")


def read_signs(text: str, rules: RuleSet) -> BuildSigns:
    words = rules.data.amd_build
    code = without_comments(_TEMPLATE_LINE.sub("", text))
    if re.search(r"(?i)\bendif\s*\(", code):
        code = without_dead_arms(code)
    code = _without_refusals(re.sub(_OTHER_COMMENT, _line_ends, code), words.no_sign)
    code = _without_unused_settings(re.sub(rules.ecosystem.patterns["prose"], _line_ends, code))
    line_at, signs = line_finder(code), BuildSigns()
    for match in sorted(_MACRO.finditer(code), key=lambda match: not match["set"]):
        if match["name"] not in signs.macros:
            signs.macros[match["name"]] = line_at(match.start("name"))
    signs.makes_up_macros = bool(re.search(words.made_up_macro, code))
    signs.sources = [path for path in written_sources(code) if path.endswith(rules.data.gpu_extensions)]
    if not re.search(words.unambiguous, code):
        return signs
    passed = {match["name"] for match in _MACRO.finditer(re.sub(words.option_use, "", code))}
    signs.only_asked = sorted(signs.macros.keys() - passed)
    if toolchain := re.search(words.toolchain, code):
        signs.toolchain = line_at(toolchain.start())
        signs.for_amd_only = _defined_beside(words.toolchain, code)
    if re.search(words.extension, text):
        signs.converter = "pytorch" if toolchain else None
    elif re.search(words.converter, code):
        signs.converter, signs.converted = "hipify", _converted(words.converter, code)
    numbers = re.findall(r"-D(\w+)=(\d+)\b", code)
    signs.versions = {
        name: value for name, value in numbers if name in (*rules.macros.versions, *rules.macros.architecture)
    }
    arguments = dict.fromkeys(re.findall(words.force_include, code))
    signs.forced = list(filter(None, (_header(argument, code) for argument in arguments)))
    signs.unforced = {header: sources_without(header, code) for header in signs.forced}
    signs.names = sorted(set(re.findall(r"[\w.+-]+", re.sub(r"(?<![\w-])-I", "", code))))
    return signs


def _line_ends(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _without_refusals(code: str, no_sign: str) -> str:
    """A variable that only they read goes with them, as in `if IS_ROCM: raise`."""
    rest = re.sub(no_sign, _line_ends, code)
    if rest == code:
        return code
    before, after = (Counter(re.findall(r"\w+", text)) for text in (code, rest))
    return _SETTING.sub(
        lambda setting: "" if after[setting[1]] == 1 < before[setting[1]] else setting[0], rest
    )


def _without_unused_settings(code: str) -> str:
    """`HIPCC ?= hipcc` builds nothing in a Makefile that never uses it, and has no other file that could."""
    if not _MAKE_RULE.search(code) or re.search(
        r"(?m)^[ \t-]*(?:s?include|export)\b|\$[({]MAKE\b|\$\w*\(\w*\$", code
    ):
        return code
    used = set(re.findall(r"\w+", _SETTING.sub(lambda setting: setting[0].partition("=")[2], code)))
    return _SETTING.sub(lambda setting: setting[0] if setting[1] in used else "", code)


def _defined_beside(toolchain: str, code: str) -> dict[str, str]:
    """The macros that only those blocks define which call for AMD's compiler, and not for NVIDIA's."""
    for_amd: set[tuple[str, str]] = set()
    for_others: set[tuple[str, str]] = set()
    for block in _NEW_BLOCK.split(code):
        listed = (f"-D{word}" for words in _CMAKE_DEFINITIONS.findall(block) for word in words.split())
        is_amds = re.search(toolchain, block) and not re.search(r"\bnvcc\b|\bCUDA\s*\)", block)
        (for_amd if is_amds else for_others).update(_DEFINITION.findall(" ".join([block, *listed])))
    return {name: value or "1" for name, value in sorted(for_amd - for_others)}


def _converted(converter: str, code: str) -> list[str]:
    """What the rules of a Makefile give to HIPIFY, if nothing else runs it and they all spell that out."""
    rest = re.sub(r"(?im)^\w*HIPIFY\w*[ \t]*[?:]?=.*", "", _MAKE_RULE.sub("", code))
    given: list[str] = []
    for rule in () if re.search(converter, rest) else _MAKE_RULE.finditer(code):
        for command in re.findall(r"(?i)(?:hipify|hipconvertinplace)\S*(.*)", rule["recipe"]):
            arguments = re.sub(r"\$[<^]", lambda _: f" {rule['needs']} ", command.partition(">")[0])  # noqa: B023
            names = [word.rpartition("/")[2] for word in arguments.replace("$@", "").split()]
            files = [name.replace("%", "*") for name in names if re.fullmatch(r"[\w%*.+-]+\.\w+", name)]
            if not files or any("$" in name or "\\" in name for name in names):
                return []
            given += files
    return given


def _header(argument: str, code: str) -> str | None:
    """The written end of the header's path, which a variable of the same file may hold."""
    if found := re.search(_HEADER, argument):
        return found[0]
    for variable in re.findall(r"\w+", argument)[-1:]:
        value = rf"(?:\(\s*{variable}\s[^()]|\b{variable}\s*[:?]?=)[^\n]{{0,{_LONGEST_ASSIGNMENT}}}?"
        if found := re.search(rf"{value}({_HEADER})", code):
            return found[1]
    return None
