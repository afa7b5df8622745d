"""List the host names of CUDA's libraries that leave no site after `hipest fix`, and then do not compile.

Each function in NVIDIA's headers gets a call with its own parameter and result types. Each constant, type and
member gets a use. These probes go through `hipest fix`, and those that the scan then passes go through hipcc
and g++. `rules/hazards/library-gaps.toml` and `rules/fixes/signatures.toml` come from this list.

    python benchmarks/library_gaps.py INCLUDE HIPCC ROCM_INCLUDE [HEADER...]

Each line of output is a header, a name, the probe and the first error, between tabs.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clang.cindex import Cursor, CursorKind, Index, TranslationUnit, Type, TypeKind

HEADERS = (
    "cuda_runtime.h", "cuda.h", "cuComplex.h", "nvrtc.h", "cublas_v2.h", "cublasLt.h", "cufft.h", "cufftXt.h",
    "curand.h", "cusparse.h", "cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "nccl.h", "cublas.h",
    "curand_kernel.h", "cusparse_v2.h",
)  # fmt: skip
DEVICE_HEADER = "curand_kernel.h"
PUBLIC = re.compile(r"(?:cu|CU|nv|NV|nccl|NCCL|make_cu|libraryProperty|(?:bsr|csr|csc|prune)\w*Info_t$)")
PRELUDE = "template <class T> using as = T;\n"


class Probe(NamedTuple):
    name: str
    parameters: str
    body: str


def spelling(kind: Type) -> str:
    """Without `struct` or `enum`, which have rules of their own."""
    return "as<" + re.sub(r"\b(?:struct|enum|union) ", "", kind.spelling) + ">"


def calls(function: Cursor, name: str) -> Iterator[Probe]:
    """With all arguments, and without those that have a default."""
    given = list(function.get_arguments())
    needed = [each for each in given if not any(token.spelling == "=" for token in each.get_tokens())]
    for count in sorted({len(needed), len(given)}):
        parameters = ", ".join(f"{spelling(each.type)} a{n}" for n, each in enumerate(given[:count]))
        call = f"{name}({', '.join(f'a{n}' for n in range(count))})"
        is_void = function.result_type.kind == TypeKind.VOID
        yield Probe(name, parameters, call if is_void else f"{spelling(function.result_type)} r = {call}")


def members(kind: Type, owner: str, path: str = "") -> Iterator[Probe]:
    for field in kind.get_canonical().get_fields():
        name = field.spelling if field.spelling.isidentifier() else ""
        place = f"{path}.{name}" if name else path
        if re.search(r"\((?:unnamed|anonymous)", field.type.spelling):
            yield from members(field.type, owner, place)
        elif not re.match(r"(?i)_*(?:reserved|pad|internal)", name):
            is_array = field.type.get_canonical().kind == TypeKind.CONSTANTARRAY
            use = f"s{place}[0]" if is_array else f"v = s{place}; s{place} = v"
            yield Probe(
                owner + place, f"{owner}& s" + ("" if is_array else f", {spelling(field.type)} v"), use
            )


def declarations(parent: Cursor) -> Iterator[Cursor]:
    for cursor in parent.get_children():
        is_block = cursor.kind in (CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL, CursorKind.ENUM_DECL)
        yield from [cursor, *declarations(cursor)] if is_block else [cursor]


def public_names(include: Path, header: str) -> list[Cursor]:
    built_in = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
    unit = Index.create().parse(
        str(include / header),
        ["-xc++", "-std=c++17", f"-I{include}", "-isystem", built_in],
        options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    return [
        cursor
        for cursor in declarations(unit.cursor)
        if PUBLIC.match(cursor.spelling) and str(cursor.location.file).startswith(str(include))
    ]


def probes(cursors: list[Cursor], functions: dict[str, Cursor]) -> Iterator[Probe]:
    for cursor in cursors:
        name = cursor.spelling
        if cursor.kind == CursorKind.FUNCTION_DECL:
            yield from calls(cursor, name)
        elif cursor.kind == CursorKind.ENUM_CONSTANT_DECL:
            yield Probe(name, "", f"auto v = {name}")
        elif cursor.kind in (CursorKind.TYPEDEF_DECL, CursorKind.ENUM_DECL, CursorKind.STRUCT_DECL):
            if cursor.is_definition():
                yield Probe(name, f"{name}* p", "")
                yield from members(cursor.type, name)
        elif cursor.kind == CursorKind.MACRO_DEFINITION:
            value = "".join(token.spelling for token in cursor.get_tokens()).removeprefix(name)
            if value in functions:
                yield from calls(functions[value], name)
            elif re.fullmatch(r"[(-]*(?:\(\w+\*?\))?[(-]*\d[\w.<|+) -]*", value):
                yield Probe(name, "", f"auto v = {name}")


def hipest(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "hipest", *arguments], capture_output=True, check=True)


def gaps(found: list[Probe], header: str, hipcc: str, rocm: Path) -> dict[Probe, str]:
    """Probe n is a function on line n + 3, so that an error's line number names it."""
    space = "__device__ " if header == DEVICE_HEADER else ""
    lines = [f"{space}void probe{n}({each.parameters}) {{ {each.body}; }}\n" for n, each in enumerate(found)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, result = Path(scratch, "probes"), Path(scratch, "result.json")
        source, compat = folder / "probes.cu", folder / "hip_compat"
        folder.mkdir()
        source.write_text(f"#include <{header}>\n{PRELUDE}" + "".join(lines))
        hipest("fix", folder, "--write", "--allow-no-vcs")
        hipest("scan", folder, "-o", result)
        sites = json.loads(result.read_text())["sites"]
        foretold = {site["line"] for site in sites if site["verdict"] in ("auto", "manual")}
        if 1 in foretold:
            return {}
        text = source.read_text().splitlines(keepends=True)
        source.write_text("".join("\n" if n in foretold else line for n, line in enumerate(text, 1)))
        clang = [hipcc, "--offload-arch=gfx942", "--cuda-host-only", "-ferror-limit=0", "-fno-spell-checking"]
        errors: dict[Probe, str] = {}
        host = [] if space else [["g++", f"-I{rocm}", "-ftrack-macro-expansion=0", "-xc++"]]
        for command in ([*clang, "-xhip"], *host):
            run = [*command, "-w", "-fsyntax-only", f"-I{compat}", str(source)]
            output = subprocess.run(run, capture_output=True, text=True, check=False).stderr
            if broken := re.search(r".*(?:fatal error|\.h:\d+:\d+: error).*", output):
                errors[Probe(header, "", "")] = broken[0]
            for line, error in re.findall(r"probes\.cu:(\d+):\d+: error: (.*)", output):
                errors.setdefault(found[int(line) - 3], error)
        return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("include", type=Path, help="a folder with the headers of CUDA and its libraries")
    parser.add_argument("hipcc")
    parser.add_argument("rocm", type=Path, help="ROCm's include folder")
    parser.add_argument("headers", nargs="*", default=HEADERS)
    options = parser.parse_args()

    seen: set[Probe] = set()
    for header in options.headers:
        public = public_names(options.include, header)
        functions = {each.spelling: each for each in public if each.kind == CursorKind.FUNCTION_DECL}
        found: list[Probe] = []
        for path in dict.fromkeys(str(each.location.file) for each in public):
            of_file = list(
                dict.fromkeys(probes([c for c in public if str(c.location.file) == path], functions))
            )
            # A few of what an earlier header had show whether this one still brings it in.
            found += [probe for probe in of_file if probe not in seen] or of_file[:: len(of_file) // 4 + 1]
        if not found:
            parser.error(f"{options.include / header} declares nothing")
        seen.update(found)
        failed = gaps(found, header, options.hipcc, options.rocm)
        for probe, error in failed.items():
            print(header, probe.name, f"({probe.parameters}) {probe.body}", error, sep="\t", flush=True)
        print(f"{header}: {len(failed)} of {len(found)} probes fail unforetold", file=sys.stderr)


if __name__ == "__main__":
    main()
