"""Damaged input never gives a traceback. `HIPEST_FUZZ_ROUNDS=50` runs fifty times as many seeds."""

import os
import re
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from hipest.errors import HipestError
from hipest.extract.build.scripts import suppressions
from hipest.fix.run import Choice, fix_with
from hipest.inputs.compile_commands import CompilerCall
from hipest.util.paths import matches
from hipest.util.sheet import read_sheet
from hipest.verify.compiler import parse_errors

ROUNDS = int(os.environ.get("HIPEST_FUZZ_ROUNDS", "1"))
SAMPLES = Path(__file__).parents[1] / "sample_projects"
NOISE = [
    *"\"'\\\n\t(){}[]<>#%$@*=,:;/|&!?.-0é ",
    "${",
    "$(",
    "$<",
    "##",
    "...",
    "99999999999999999999",
    "\\\n",
]

CMAKE = r"""
project(p LANGUAGES CXX CUDA)
option(WITH_X "x" OFF)
cmake_dependent_option(WITH_Y "y" ON "WITH_X;NOT WIN32" OFF)
set(LIST a.cu "b.cu;c.cu" CACHE STRING "")
file(GLOB_RECURSE MORE RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu sub/[a-c]?.cu)
list(APPEND LIST ${MORE})
list(REMOVE_AT LIST 0)
list(GET LIST -1 LAST)
list(FILTER LIST EXCLUDE REGEX "^(b|c).*")
list(TRANSFORM LIST PREPEND sub/)
string(REGEX REPLACE "(.*)\\.cu" "\\1" STEM ${LAST})
string(SUBSTRING ${STEM} 0 2 SHORT)
string(REPLACE ";" " " TEXT "${LIST}")
get_filename_component(NAME ${LAST} NAME_WE)
math(EXPR N "1 + 2")
macro(add name)
  add_executable(${name} ${ARGN} $<$<BOOL:${WITH_X}>:b.cu>)
endmacro()
function(twice)
  cmake_parse_arguments(A "FLAG" "ONE" "MANY" ${ARGN})
  set(OUT ${A_MANY} PARENT_SCOPE)
  return()
endfunction()
twice(ONE 1 MANY a.cu)
foreach(i RANGE 1 ${N} 2)
  add(t${i} ${OUT})
endforeach()
foreach(file IN LISTS LIST ITEMS a.cu)
  if(NOT (WITH_X OR "${file}" MATCHES "a[.]") AND N GREATER 2 OR CUDA_VERSION VERSION_LESS 11.2)
    continue()
  elseif(EXISTS ${file} AND file IN_LIST LIST)
    add_subdirectory(sub)
  else()
    include(sub/CMakeLists.txt)
  endif()
endforeach()
while(N LESS 2)
endwhile()
target_compile_definitions(t1 PRIVATE USE_HIP=1)
target_link_libraries(t1 PUBLIC CUDA::cublas)
"""
MAKE = """
USE_X ?= 0
SOURCES := $(wildcard *.cu sub/*.cu) $(shell ls)
OBJECTS = $(patsubst %.cu,%.o,$(filter-out b%,$(SOURCES))) $(SOURCES:.cu=.o)
FIRST = $(word 1,$(sort $(notdir $(basename $(SOURCES))))) $(wordlist 1,2,$(SOURCES))
define program
$(1): $(addsuffix .o,$(1))
\tnvcc $$^ -o $$@ $(if $(USE_X),-DX,$(subst a,b,$(2)))
endef
$(foreach p,a b,$(eval $(call program,$(p),x)))
ifeq ($(strip $(USE_X)),1)
  FLAGS += -lcudnn -include a.h
else ifdef USE_HIP
  NVCC = hipcc -DUSE_HIP
endif
-include sub/Makefile
all: $(OBJECTS) | $(FIRST)
\t$(MAKE) -C sub
$(OBJECTS): %.o: %.cu
\t$(NVCC) $(FLAGS) -c $< -o $@ # hipest: ignore
"""
HEADER = """
#if defined(USE_HIP) && (CUDART_VERSION >= 11 * 1000 || !__has_include(<nccl.h>))
#define cudaFree(p) hipFree(p)
#elif VERSION(1, 2) ? 1 : 0
#error no
#endif
#define VERSION(a, ...) (a << 2)
#define API(name) cuda##name
#define SWAP(x, ...) __shfl_sync(FULL, x, __VA_ARGS__) /* hipest: ignore[narrow-mask] why */
typedef unsigned mask; using vote = mask; namespace cg = cooperative_groups;
constexpr vote FULL = ~0u;
template <class T, int N = 32> struct Tile : Base<T> { vote live; T sum[N]; };
"""
SOURCE = """
#include "a.h"
__global__ void k(Tile<float4> t) {
  __shared__ int part[1024 / 32];  // hipest: ignore
  for (int d = 16; d; d >>= 1) part[threadIdx.x & 31] += SWAP(t.live, d);
  vote m = __ballot_sync(t.live, 1);
  asm volatile("{ mov.u32 %0, %%laneid; }" : "=r"(m) :: "memory");
}
void f() { k<<<dim3{1, 2}, 32>>>({}); API(Free)(0); }
"""
BUILDS = {
    "cmake": {"CMakeLists.txt": CMAKE, "sub/CMakeLists.txt": "add_library(s c.cu)\n"},
    "make": {"Makefile": MAKE, "sub/Makefile": "c: c.cu\n\tnvcc c.cu\n"},
    "macros": {"a.h": HEADER, "a.cu": SOURCE},
}


def damaged(text, random):
    words = re.findall(r"\w+|\s+|.", text)
    for _ in range(random.choice([1, 1, 2, 4, 12])):
        at = random.randrange(len(words) + 1)
        words[at : at + random.choice([0, 1, 1, 2, 4])] = random.choices(
            random.choice([NOISE, words or NOISE]), k=random.randrange(3)
        )
    return "".join(words)


def seeds(count):
    for seed in range(count * ROUNDS):
        print("seed", seed)  # pytest shows it if the test fails
        yield Random(seed)


def assert_sound(result):
    assert [
        entry for entry in result.skipped if "the analysis" in entry.reason or "report" in entry.reason
    ] == []
    lines = {file.path: file.lines for file in result.files}
    assert all(1 <= site.line <= lines.get(site.file, site.line) for site in result.sites)


@pytest.mark.parametrize("kind", BUILDS)
def test_builds_macros_and_types(scan, kind):
    rest = {"a.h": HEADER, "a.cu": SOURCE, "b.cu": "cudaStream_t b;", "sub/c.cu": "cudaStream_t c;"}
    assert scan(rest | BUILDS[kind]).summary.manual_sites
    for random in seeds(6):
        assert_sound(scan(rest | {path: damaged(text, random) for path, text in BUILDS[kind].items()}))


@pytest.mark.parametrize("name", ["warp_kernels", "signal_classifier"])
def test_fix_plans_for_damaged_projects(write, scanners, tmp_path_factory, name):
    files = {
        p.relative_to(SAMPLES / name).as_posix(): p.read_text() for p in sorted((SAMPLES / name).rglob("*.*"))
    }
    files |= BUILDS["make" if name == "warp_kernels" else "cmake"]
    for random in seeds(1):
        root = write({p: damaged(text, random) for p, text in files.items()}, tmp_path_factory.mktemp("fix"))
        planned = fix_with(scanners(), root, Choice(unsafe=True))
        assert_sound(planned.after)
        assert planned.changes


def test_compiler_commands():
    text = """nvcc.exe -DA=1,B -I "a b" @x -optf=y,x -Xcompiler '-DC,/DD' -Wp,-UE -include f.h -c a.cu"""
    for random in seeds(60):
        line = damaged(text, random)
        command = CompilerCall(line, "a.cu", Path(), lambda _, line=line: line)
        with suppress(ValueError):
            options = list(command.options(command.split(line)))
            assert all(option in ("-D", "-U", "-I", "-include") and value for option, value in options)


def test_suppression_comments():
    for random in seeds(100):
        text = damaged("x = f(a, # hipest: ignore\n  ')') \\\n + 1 # hipest: a\n# hipest: b\n" + MAKE, random)
        assert all(1 <= c.line <= c.last_line <= text.count("\n") + 1 for c in suppressions(text))


def test_globs():
    for random in seeds(60):
        assert matches(damaged("src/**/[a-c]?_*.cu", random), "src/a/b1_" + "x" * 40) in (True, False)


def test_compiler_messages():
    text = "In file included from a.cu:1:\nb.h:2:3: error: no 'x'\n  x;\nc.h:4:5: note: here\n1 error generated.\n"
    for random in seeds(60):
        output = damaged(text, random)
        assert len(parse_errors(output)) <= output.count("error")


def test_spreadsheets(tmp_path):
    for random in seeds(100):
        (tmp_path / "a.csv").write_text(
            damaged('rule;"actual hours"\r\na;1,5\r\n"b;c";2\r\n', random), "utf-8"
        )
        with suppress(HipestError):
            assert read_sheet(tmp_path / "a.csv")


def test_a_forced_header_beside_a_build_file_with_a_suppression(scan):
    makefile = "all:\n\thipcc -include a.h a.cu # hipest: ignore\n"
    assert scan(
        {"Makefile": makefile, "a.h": "#define cudaFree hipFree\n", "a.cu": "void f() { cudaFree(0); }"}
    ).files
