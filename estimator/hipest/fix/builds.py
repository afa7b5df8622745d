"""A `USE_HIP` switch in the project's own build where that is plain, and else the lines to add."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from hipest.fix.text import Change, StoredText
from hipest.model.compat import FOLDER, SIGNATURE
from hipest.model.tree import Tree
from hipest.rules.fixes import MAIN_HEADER
from hipest.util import bundled

LIBRARIES = "libraries.txt"
_MAKE_FILES, _CMAKE_FILES = ("hip_compat.mk", "nvcc.sh"), ("hip_compat.cmake", "FindCUDAToolkit.cmake")
_NVCC_VARIABLE = re.compile(
    r"^ *(?:export +)?(\w+)[ \t]*[:?]*=[ \t]*(?:\S*/)?"
    r"(?:nvcc|\$\(shell (?:which|command -v) nvcc.*\))[ \t]*(?:#.*)?\r?$",
    re.MULTILINE,
)
_NVCC_IN_RECIPE = re.compile(r"^\t[ \t@-]*(?:\S*/)?nvcc\b", re.MULTILINE)
_HOST_LINK = re.compile(r"^\t[ \t@-]*(?:\$[({](?:CXX|LD)[)}]|g\+\+)(?!.*\s-c\b)", re.MULTILINE)
_ENABLING = re.compile(r"^([ \t]*)(project|enable_language)[ \t]*\([^()#]*\)[ \t]*(?=\r?$)", re.M | re.I)
_CUDA = re.compile(r"\s+CUDA(?=[\s)])|(?<=\()CUDA(?=[\s)])")
_OLD_CMAKE = re.compile(
    r"(?i:\bcuda_add_|\bcheck_language\s*\(|\bfind_package\s*\(\s*CUDA[\s)])|CMAKE_CUDA_COMPILER\b"
)
_CUDA_ONLY_MACROS = re.compile(
    r"(?:CMAKE_CUDA_FLAGS|COMPILE_LANGUAGE:CUDA)[^()]*(?<![\w-])-D|(?i:compile_definitions)\s*\([^()]*LANGUAGE:CUDA"
)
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
    return text + "\n" * bool(missing and not text.endswith("\n")) + "".join(f"{name}\n" for name in missing)


def _support(names: Sequence[str]) -> dict[str, str]:
    return {name: (bundled.RULES / "fixes" / "build" / name).read_text(encoding="utf-8") for name in names}


def _make(name: str, file: StoredText, build: BuildChanges) -> None:
    build.support |= _support(_MAKE_FILES)
    text = file.text
    variables = list(dict.fromkeys(_NVCC_VARIABLE.findall(text)))
    overrides = "".join(f"override {variable} := $(HIP_NVCC)\n" for variable in variables or ["NVCC"])
    lines = f"ifeq ($(USE_HIP),1)\ninclude {FOLDER}/hip_compat.mk\n{overrides}endif\n"
    hard = _NVCC_IN_RECIPE.search(text) or ("-lcudart" in text and _HOST_LINK.search(text))
    gaining = [variable for variable in variables if _gains_options(text, variable)]
    if "hip_compat.mk" not in text:
        if not variables or hard or gaining or "USE_HIP" in text or "MAKEFILE_LIST" in text:
            build.advice.append(
                f"{name} is left as it is. Add these lines, and compile and link with $(HIP_NVCC):\n{lines}"
            )
            if gaining:
                build.advice.append(f"Repeat in that override the options which {name} adds to {gaining[0]}.")
            return
        build.edited[name] = file.changed([file.insertion(_first_code_line(file), lines + "\n")])
    build.advice.append("Build with: make USE_HIP=1 HIP_ARCH={target}")


def _gains_options(makefile: str, variable: str) -> bool:
    """An `override` would drop them without a word."""
    return bool(re.search(rf"\b{variable}[ \t]*(?:\+=|:+=.*\$[({{]{variable}[)}}])", makefile))


def _first_code_line(file: StoredText) -> int:
    code = (n for n, line in enumerate(file.lines, 1) if not line.startswith("#") or line.endswith("\\"))
    line = next(code, 1)
    return line + (line > 1 and not file.lines[line - 1].strip())


def _cmake(file: StoredText, build: BuildChanges) -> None:
    build.support |= _support(_CMAKE_FILES)
    if macros := _CUDA_ONLY_MACROS.search(file.text):
        build.advice.append(
            f"CMakeLists.txt:{file.line_of(macros.start())} defines macros for the language CUDA alone. "
            "The AMD build gets them only if you move them to a plain target_compile_definitions."
        )
    if "hip_compat.cmake" not in file.text:
        changes = _cmake_changes(file)
        if not changes:
            build.advice.append(
                "CMakeLists.txt is left as it is. Add these lines before project(), and enable the language "
                f"CUDA only if(NOT USE_HIP):\n{_OPTION}if(USE_HIP)\n{_INCLUDE}endif()\n"
            )
            return
        build.edited["CMakeLists.txt"] = file.changed(changes)
    build.advice.append("Build with: cmake -B build -DUSE_HIP=ON -DHIP_ARCH={target}")


def _cmake_changes(file: StoredText) -> list[Change]:
    """Plain is one unindented `project()`, with CUDA enabled there or by `enable_language`."""
    calls = list(_ENABLING.finditer(file.text))
    projects = [call for call in calls if call[2].lower() == "project"]
    with_cuda = [call for call in calls if _CUDA.search(call[0])]
    is_plain = len(projects) == 1 and not projects[0][1] and "USE_HIP" not in file.text
    if not (is_plain and with_cuda) or _OLD_CMAKE.search(file.text):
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
