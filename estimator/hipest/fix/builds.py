"""A `USE_HIP` switch in the project's own build where that is plain, and else the lines to add."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hipest.builds.files import nested
from hipest.builds.parse import parse_commands
from hipest.fix.text import Change, StoredText
from hipest.model.compat import FOLDER, SIGNATURE
from hipest.model.notes import UNREADABLE, Command
from hipest.model.tree import Tree
from hipest.rules.fixes import MAIN_HEADER
from hipest.util import bundled

LIBRARIES = "libraries.txt"
_MAKE_FILES, _CMAKE_FILES = ("hip_compat.mk", "nvcc.sh"), ("hip_compat.cmake", "FindCUDAToolkit.cmake")
_NVCC = re.compile(r"(?:\S*/)?(?:nvcc|\$\(shell (?:which|command -v) nvcc.*\))")
_HOST_LINK = re.compile(r"(?:\$[({](?:CXX|LD)[)}]|g\+\+)(?!.*\s-c\b)")
_ALONE_ON_ITS_LINES = re.compile(r"([ \t]*)\w+[ \t]*\([^()#]*\)[ \t]*(?=\r?$)", re.MULTILINE)
_CUDA = re.compile(r"\s+CUDA(?=[\s)])|(?<=\()CUDA(?=[\s)])")
_OPTION = 'option(USE_HIP "Build for AMD GPUs with HIP" OFF)\n'
_INCLUDE = f"  include({FOLDER}/hip_compat.cmake)\n"


@dataclass
class BuildChanges:
    support: dict[str, str] = field(default_factory=dict)
    """Files for the folder, which the build runs."""
    edited: dict[str, bytes] = field(default_factory=dict)
    advice: list[str] = field(default_factory=list)
    """How to build, or what to add by hand."""


def build_switch(tree: Tree, links: Sequence[str], by_pytorch: bool) -> BuildChanges:
    build = BuildChanges()
    makefile = next(filter(tree.has, ("GNUmakefile", "makefile", "Makefile")), None)
    if by_pytorch:
        build.advice.append(_extension_lines(links))
        return build
    if tree.has("CMakeLists.txt"):
        _cmake(StoredText((tree.root / "CMakeLists.txt").read_bytes()), build)
    if makefile:
        _make(makefile, StoredText((tree.root / makefile).read_bytes()), build)
    if not build.advice:
        flags = "".join(f" -l{name}" for name in links)
        build.advice.append(
            f"Build with: hipcc -x hip -I{FOLDER} -include {FOLDER}/{MAIN_HEADER} FILE.cu{flags}"
        )
    return build


def libraries(links: Sequence[str], existing: str | None) -> str:
    text = existing or f"# {SIGNATURE}. The ROCm libraries that the AMD build links.\n"
    missing = [name for name in links if name not in text.split()]
    return "\n".join([text.removesuffix("\n"), *missing, ""]) if missing else text


def _support(names: Sequence[str]) -> dict[str, str]:
    return {name: (bundled.RULES / "fixes" / "build" / name).read_text(encoding="utf-8") for name in names}


def _make(name: str, file: StoredText, build: BuildChanges) -> None:
    build.support |= _support(_MAKE_FILES)
    text = file.text
    commands = list(nested(parse_commands(text, "make")))
    settings = [command.arguments[1:] for command in commands if command.name == "assign"]
    recipes = [command.arguments[0].lstrip(" \t@-") for command in commands if command.name == "recipe"]
    variables = list(
        {name: None for name, sign, value in settings if sign != "+=" and _NVCC.fullmatch(value.strip())}
    )
    overrides = "".join(f"override {variable} := $(HIP_NVCC)\n" for variable in variables or ["NVCC"])
    lines = f"ifeq ($(USE_HIP),1)\ninclude {FOLDER}/hip_compat.mk\n{overrides}endif\n"
    hard = any(re.match(r"(?:\S*/)?nvcc\b", line) for line in recipes)
    hard |= _mention(commands, "-lcudart") and any(map(_HOST_LINK.match, recipes))
    # An `override` would drop without a word what such a variable gains.
    gaining = [
        variable
        for variable, sign, value in settings
        if variable in variables and (sign == "+=" or re.search(rf"\$[({{]{re.escape(variable)}[)}}]", value))
    ]
    if not _mention(commands, "hip_compat.mk"):
        if (
            not variables
            or hard
            or gaining
            or _mention(commands, "USE_HIP", "MAKEFILE_LIST")
            or _is_unread(commands)
        ):
            build.advice.append(
                f"{name} is left as it is. Add these lines, and compile and link with $(HIP_NVCC):\n{lines}"
            )
            if gaining:
                build.advice.append(f"Repeat in that override the options which {name} adds to {gaining[0]}.")
            return
        build.edited[name] = file.changed([file.insertion(_first_code_line(file), lines + "\n")])
    build.advice.append("Build with: make USE_HIP=1 HIP_ARCH={target}")


def _mention(commands: Sequence[Command], *words: str) -> bool:
    return any(word in text for command in commands for text in command.arguments for word in words)


def _is_unread(commands: Sequence[Command]) -> bool:
    return any(command.name == UNREADABLE for command in commands)


def _first_code_line(file: StoredText) -> int:
    code = (n for n, line in enumerate(file.lines, 1) if not line.startswith("#") or line.endswith("\\"))
    line = next(code, 1)
    return line + (line > 1 and not file.lines[line - 1].strip())


def _cmake(file: StoredText, build: BuildChanges) -> None:
    build.support |= _support(_CMAKE_FILES)
    outermost = parse_commands(file.text, "cmake")
    commands = list(nested(outermost))
    if macros := next(filter(_defines_for_cuda_alone, commands), None):
        build.advice.append(
            f"CMakeLists.txt:{macros.line} defines macros for the language CUDA alone. "
            "The AMD build gets them only if you move them to a plain target_compile_definitions."
        )
    if not _mention(commands, "hip_compat.cmake"):
        changes = _cmake_changes(file, outermost, commands)
        if not changes:
            build.advice.append(
                "CMakeLists.txt is left as it is. Add these lines before project(), and enable the language "
                f"CUDA only if(NOT USE_HIP):\n{_OPTION}if(USE_HIP)\n{_INCLUDE}endif()\n"
            )
            return
        build.edited["CMakeLists.txt"] = file.changed(changes)
    build.advice.append("Build with: cmake -B build -DUSE_HIP=ON -DHIP_ARCH={target}")


def _defines_for_cuda_alone(command: Command) -> bool:
    text = " ".join(command.arguments)
    if command.name.endswith("compile_definitions"):
        return "LANGUAGE:CUDA" in text
    return bool(re.search(r"(?s)(?:CMAKE_CUDA_FLAGS|COMPILE_LANGUAGE:CUDA).*(?<![\w-])-D", text))


def _looks_for_nvcc(command: Command) -> bool:
    is_find_cuda = command.name == "find_package" and command.arguments[:1] == ("CUDA",)
    tests_compiler = any(re.search(r"CMAKE_CUDA_COMPILER\b", text) for text in command.arguments)
    return is_find_cuda or tests_compiler or command.name.startswith(("cuda_add_", "check_language"))


def _cmake_changes(
    file: StoredText, outermost: Sequence[Command], commands: Sequence[Command]
) -> list[Change]:
    """Plain is one `project()` outside any block, with CUDA enabled there or by `enable_language`."""

    calls = {
        command: _ALONE_ON_ITS_LINES.match(file.text, file.start(command.line))
        for command in commands
        if command.name == "project" or (command.name == "enable_language" and "CUDA" in command.arguments)
    }
    projects = [
        call for command, call in calls.items() if call and command.name == "project" and command in outermost
    ]
    with_cuda = [call for call in calls.values() if call and _CUDA.search(call[0])]
    is_plain = len(projects) == 1 == sum(command.name == "project" for command in calls) and all(
        calls.values()
    )
    if (
        not (is_plain and with_cuda)
        or _mention(commands, "USE_HIP")
        or _is_unread(commands)
        or any(map(_looks_for_nvcc, commands))
    ):
        return []
    project, switch = projects[0], "" if projects[0] in with_cuda else f"if(USE_HIP)\n{_INCLUDE}endif()\n"
    changes = [file.insertion(file.line_of(project.start()), _OPTION + switch)]
    for call in with_cuda:
        indent, old = call[1], call[0].strip()
        with_cxx = _CUDA.sub(
            lambda word: "" if re.search(r"\bCXX\b", word.string) else word[0][:-4] + "CXX", old
        )
        lines = [
            "if(USE_HIP)",
            *[_INCLUDE.rstrip()] * (call is project),
            f"  {with_cxx}",
            "else()",
            f"  {old}",
            "endif()",
        ]
        changes.append(Change(*call.span(), file.newline.join(indent + line for line in lines)))
    return changes


def _extension_lines(links: Sequence[str]) -> str:
    linked = f"    extension.libraries += {list(links)}\n" if links else ""
    return (
        "Add these lines to setup.py, for each CUDAExtension:\n"
        "if torch.version.hip:\n"
        f'    compat = os.path.abspath("{FOLDER}")\n'
        '    for compiler in ("cxx", "nvcc"):\n'
        "        flags = extension.extra_compile_args.setdefault(compiler, [])\n"
        f'        flags += [f"-I{{compat}}", f"-include{{compat}}/{MAIN_HEADER}"]\n{linked}'
    )
