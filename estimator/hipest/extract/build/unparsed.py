"""Searches the files of build systems that are not parsed (shell, Bazel, Autoconf...) for an AMD build."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from hipest.extract.build.scripts import line_ends, line_finder, without_comments
from hipest.model.amd_build import BuildFile
from hipest.model.tree import Tree
from hipest.rules.ruleset import RuleSet

KIND = "unparsed-build"
_MACRO = re.compile(r"(?=[-/_A-Z])(?:(?P<set>[-/]D[ \t]*)|(?<!\w))(?P<name>_*[A-Z]\w*)")
_TEMPLATE_LINE = re.compile(
    r"(?m)^[ \t]*#[ \t]*(?=(?:cmakedefine(?:01)?|mesondefine|define|undef)[ \t]+[A-Z_]+\b)"
)
_OTHER_COMMENT = r'(?m)^[ \t]*//.*|"""[\s\S]*?"""'
_HEADER = r"[\w./+-]*\w\.(?:h|hh|hpp|hxx|cuh|inc)\b"
_LONGEST_ASSIGNMENT = 200
_NEW_BLOCK = re.compile(r"(?m)^[ \t]*(?:if|elif|else|fi|endif)\b.*")
_DEFINITION = re.compile(r"-D([A-Za-z_]\w*)(?:=(\d+))?(?![\w=$])")
_SETTING = re.compile(r"(?m)^(\w+)[ \t]*=.*")


def unparsed_builds(tree: Tree, files: Iterable[str], rules: RuleSet) -> dict[str, str]:
    """Each with its kind. A scan of `src/` or of one file is still built by what lies above it."""
    words = rules.data.amd_build
    folders = ["../" * depth for depth in range(tree.starts == [""], tree.prefix.count("/") + 1)]
    above = filter(tree.has, (folder + name for folder in folders for name in words.main_files))
    return {path: KIND for path in (*files, *above) if words.build_file.fullmatch(posixpath.basename(path))}


def search_build(text: str, rules: RuleSet) -> BuildFile:
    """This runs in the workers."""
    words = rules.data.amd_build
    code = without_comments(_TEMPLATE_LINE.sub("", text))
    code = _without_refusals(re.sub(_OTHER_COMMENT, line_ends, code), words.no_sign)
    code = re.sub(words.option_use, "", re.sub(rules.ecosystem.patterns["prose"], line_ends, code))
    line_at, file = line_finder(code), BuildFile()
    for match in sorted(_MACRO.finditer(code), key=lambda match: not match["set"]):
        if match["name"] not in file.macros:
            file.macros[match["name"]] = line_at(match.start("name"))
    file.makes_up_macros = bool(re.search(words.made_up_macro, code))
    if not re.search(words.unambiguous, code):
        return file
    if toolchain := re.search(words.toolchain, code):
        file.toolchain = line_at(toolchain.start())
        file.for_amd_only = _defined_beside(words.toolchain, code)
    if re.search(words.extension, text):
        file.converter = "pytorch" if toolchain else None
    elif re.search(words.converter, code):
        file.converter = "hipify"
    versions = (*rules.macros.versions, *rules.macros.architecture)
    file.versions = {name: value for name, value in re.findall(r"-D(\w+)=(\d+)\b", code) if name in versions}
    arguments = dict.fromkeys(re.findall(words.force_include, code))
    file.forced = {header: set() for argument in arguments if (header := _header(argument, code))}
    file.names = set(re.findall(r"[\w.+-]+", re.sub(r"(?<![\w-])-I", "", code)))
    return file


def _without_refusals(code: str, no_sign: str) -> str:
    """A variable that only they read goes with them, as in `if IS_ROCM: raise`."""
    rest = re.sub(no_sign, line_ends, code)
    if rest == code:
        return code
    before, after = (Counter(re.findall(r"\w+", text)) for text in (code, rest))
    return _SETTING.sub(
        lambda setting: "" if after[setting[1]] == 1 < before[setting[1]] else setting[0], rest
    )


def _defined_beside(toolchain: str, code: str) -> dict[str, str]:
    """The macros that only those blocks define which call for AMD's compiler, and not for NVIDIA's."""
    for_amd: set[tuple[str, str]] = set()
    for_others: set[tuple[str, str]] = set()
    for block in _NEW_BLOCK.split(code):
        is_amds = re.search(toolchain, block) and not re.search(r"\bnvcc\b", block)
        (for_amd if is_amds else for_others).update(_DEFINITION.findall(block))
    return {name: value or "1" for name, value in sorted(for_amd - for_others)}


def _header(argument: str, code: str) -> str | None:
    """The written end of the header's path, which a variable of the same file may hold."""
    if found := re.search(_HEADER, argument):
        return found[0]
    for variable in re.findall(r"\w+", argument)[-1:]:
        if found := re.search(rf"\b{variable}\s*[:?]?=[^\n]{{0,{_LONGEST_ASSIGNMENT}}}?({_HEADER})", code):
            return found[1]
    return None
