"""Builds are evaluated from their text alone, so these tests need no scan."""

from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hipest.builds.evaluate import Builds
from hipest.builds.interpreter import Interpreter
from hipest.builds.record import option_values
from hipest.extract.notes import read_notes
from hipest.rules.load import load_rules

RULES = load_rules()
TREE = SimpleNamespace(root=Path("project"), prefix="", is_past=False, starts=[""], has=lambda _: False)
SOURCES = ["a.cu", "b.cu", "src/c.cu", "src/deep/d.cu"]


def evaluated(files):
    notes = {
        path: read_notes(dedent(text), RULES.ecosystem.kind_of(path), RULES, None)
        for path, text in files.items()
    }
    return Builds(TREE, [*files, *SOURCES], notes, None, RULES).for_cuda


def built(build):
    """Each source as `a.cu`, or as `a.cu:SWITCH` if that keeps it out."""
    reasons = {}
    for target in build.targets:
        for word in target.sources:
            reasons.setdefault(word.text, []).append(word.off or target.off)
    return " ".join(
        sorted(path + (f":{offs[0][0].switch}" if all(offs) else "") for path, offs in reasons.items())
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('option(X "")\nset(S a.cu)\nif(X)\nlist(APPEND S b.cu)\nendif()\nadd_library(l ${S})', "a.cu b.cu:X"),
        ('option(X "" ON)\nif(X)\nset(S a.cu)\nelse()\nset(S b.cu)\nendif()\nadd_library(l ${S})', "a.cu b.cu:X"),
        ('option(X "" OFF)\nif(X)\nset(HAVE 1)\nendif()\nif(HAVE)\nadd_library(l a.cu)\nendif()', "a.cu:X"),
        ("if(Foo_FOUND)\nset(S a.cu)\nelse()\nset(S b.cu)\nendif()\nadd_library(l ${S})", "a.cu b.cu"),
        ('option(X "")\nif(X OR Foo_FOUND)\nadd_library(l a.cu)\nendif()', "a.cu"),
        ('option(X "")\nif(NOT (WIN32 OR NOT X))\nadd_library(l a.cu)\nendif()', "a.cu:X"),
        ("if(WITH_Y)\nadd_library(l a.cu)\nendif()", "a.cu:WITH_Y"),
        ('option(X "")\nif(NOT X)\nreturn()\nendif()\nadd_library(l a.cu)', "a.cu:X"),
        ('option(X "")\nadd_library(l a.cu $<$<BOOL:${X}>:b.cu>)', "a.cu b.cu:X"),
        ("file(GLOB S src/*.cu)\nadd_library(l ${S})", "src/c.cu"),
        ("file(GLOB_RECURSE S src/*.cu)\nadd_library(l ${S})", "src/c.cu src/deep/d.cu"),
        ('file(GLOB S *.cu)\nlist(FILTER S EXCLUDE REGEX ".*b\\\\.cu$")\nadd_library(l ${S})', "a.cu"),
        ("file(GLOB S *.cu)\nlist(REMOVE_ITEM S ${CMAKE_CURRENT_SOURCE_DIR}/a.cu)\nadd_library(l ${S})", "b.cu"),
        ('option(X "")\nset(S a.cu b.cu)\nif(NOT X)\nlist(REMOVE_ITEM S b.cu)\nendif()\nadd_library(l ${S})', "a.cu b.cu:X"),
        ("foreach(n a b)\nadd_executable(${n} ${n}.cu)\nendforeach()", "a.cu b.cu"),
        ('function(f)\ncmake_parse_arguments(P "" "NAME" "SRCS" ${ARGN})\nadd_library(${P_NAME} ${P_SRCS})\nendfunction()\nf(NAME l SRCS a.cu b.cu)', "a.cu b.cu"),
        ('function(f name sources)\nadd_library(${name} ${sources})\nendfunction()\nset(S a.cu b.cu)\nf(l "${S}")', "a.cu b.cu"),
        ("function(f)\nset(S a.cu PARENT_SCOPE)\nset(T b.cu)\nendfunction()\nf()\nadd_library(l ${S} ${T})", "a.cu"),
        ("pybind11_add_module(m a.cu) # b.cu\n#[[\nadd_library(l b.cu)\n]]", "a.cu"),
        # CUDA's own switch is turned on, whatever its default and its name.
        ('option(MY_USE_CUDA "" OFF)\nif(MY_USE_CUDA)\nadd_library(l a.cu)\nendif()', "a.cu"),
        ('option(FAST "" OFF)\nif(FAST)\nenable_language(CUDA)\nadd_library(l a.cu)\nendif()', "a.cu"),
        ('set(B CPU CACHE STRING "")\nif(B STREQUAL "CUDA")\nadd_library(l a.cu)\nelseif(B STREQUAL "TRT")\nadd_library(l b.cu)\nendif()', "a.cu b.cu:B"),
        ('option(WITH_CUDA "")\noption(WITH_OPTIX "" ON)\nif(WITH_OPTIX)\nadd_library(l b.cu)\nendif()', "b.cu:WITH_OPTIX"),
        ('option(MULTI_GPU "")\nif(MULTI_GPU)\nadd_library(l a.cu)\nendif()', "a.cu:MULTI_GPU"),
    ],
)  # fmt: skip
def test_cmake(text, expected):
    assert built(evaluated({"CMakeLists.txt": f"project(p)\n{text}\n"})) == expected


def test_cmake_follows_folders_and_modules():
    build = evaluated(
        {
            "CMakeLists.txt": "project(p)\nlist(APPEND CMAKE_MODULE_PATH cmake)\ninclude(Options)\nif(X)\nadd_subdirectory(src)\nendif()",
            "cmake/Options.cmake": '\noption(X "" OFF)',
            "src/CMakeLists.txt": "add_library(l c.cu)\ntarget_compile_definitions(l PUBLIC HAS_X=2)\ntarget_include_directories(l PUBLIC deep)",
        }
    )
    assert (built(build), list(build.tops)) == ("src/c.cu:X", ["CMakeLists.txt"])
    assert (build.options["X"].file, build.options["X"].line) == ("cmake/Options.cmake", 2)
    assert [(w.text, w.line, w.off[0].line) for w in build.all_flags()] == [
        ("-DHAS_X=2", 2, 4),
        ("-Isrc/deep", 3, 4),
    ]
    assert [bool(build.off_at("CMakeLists.txt", line)) for line in (3, 5)] == [False, True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("X ?= 0\nO = a.o\nifeq ($(X),1)\nO += b.o\nendif\napp: $(O)\n\tnvcc $^", "a.cu b.cu:X"),
        ("O = a.o\nifdef USE_Y\n\tO += b.o\nendif\napp: $(O)\n\tnvcc $^", "a.cu b.cu:USE_Y"),
        ("O = a.o\nifneq ($(shell which mpicc),)\nO += b.o\nendif\napp: $(O)", "a.cu b.cu"),
        ("O = a.o\nifdef FANCY\nO += b.o\nendif\napp: $(O)", "a.cu b.cu:FANCY"),
        ("GPU=0\nifeq ($(GPU), 1)\nO = a.o\nendif\napp: $(O)", "a.cu"),
        ("S = $(wildcard src/*.cu)\napp: $(S:.cu=.o)", "src/c.cu"),
        ("S := $(shell find src -name '*.cu')\napp: $(patsubst %.cu,obj/%.o,$(S))", "src/c.cu src/deep/d.cu"),
        ("S = $(filter-out b.cu,$(wildcard *.cu))\napp: $(addprefix o/,$(S:%.cu=%.o))", "a.cu"),
        ("S = $(foreach d,src src/deep,$(wildcard $(d)/*.cu))\napp: $(S); nvcc $^", "src/c.cu src/deep/d.cu"),
        (
            "S := a.cu\nO := $(addprefix o/, ${S:.cu=.o})\nifdef USE_Y\n\tifeq ($(shell a | sed 's/\\(//;s/)//'),)\n\t\tO += b.o\n\tendif\nendif\n$(info (x))\napp: $(O) # b.o",
            "a.cu b.cu:USE_Y",
        ),
        ("S := a.cu\noverride S += $(NOTHING)\nS += b.cu\napp: $(S); nvcc $^", "a.cu b.cu"),
        ("app:\n\tnvcc -o app \\\n\t  a.cu", "a.cu"),
        ("include missing.mk\nifeq ($(USE_Y),1)\napp: a.o\nendif", "a.cu"),
    ],
)
def test_make(text, expected):
    assert built(evaluated({"Makefile": text})) == expected


def test_an_include_of_unknown_name_takes_no_file_of_another_system(scan):
    files = {
        "Makefile": "-include $(shell probe)\napp: a.cu\n\tnvcc $^",
        "cmake/flags.cmake": "if(POLICY CMP0046)\nendif()",
        "a.cu": "cudaStream_t s;",
    }
    assert scan(files).summary.auto_sites == 1


def test_make_knows_its_default_goal_and_its_flags():
    build = evaluated(
        {"Makefile": "F = -DA -include src/f.h\nall: app\napp: a.cu\n\tnvcc $(F) $^\ntool: b.cu\n\tnvcc $^"}
    )
    app, tool = build.targets
    assert (app.default, tool.default) == (True, False)
    assert [w.text for option in ("-D", "-include") for w in option_values(app.flags, option)] == [
        "A",
        "src/f.h",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('if os.getenv("X", "0") == "1":\n    s.append("b.cu")', "a.cu b.cu:X"),
        ('if os.environ.get("X", "ON").lower() in ("on", "1"):\n    s += ["b.cu"]', "a.cu b.cu"),
        ('x = bool(int(os.getenv("X", 0)))\ns += ["b.cu"] if x else []', "a.cu b.cu:X"),
        ('more = glob("src/*.cu")\nif "--x" in sys.argv:\n    s.extend(more)', "a.cu src/c.cu:--x"),
        ('if "--cuda_ext" in sys.argv:\n    s.append("b.cu")', "a.cu b.cu"),
        ('if torch.cuda.is_available():\n    s.append("b.cu")', "a.cu b.cu"),
        ('x = False\nif os.getenv("X"):\n    x = True\nif x:\n    s.append("b.cu")', "a.cu b.cu:X"),
        ('try:\n    x = True\nexcept ImportError:\n    x = False\nif x:\n    s.append("b.cu")', "a.cu b.cu"),
        ('e = CUDAExtension("x", ["b.cu"])\nif os.getenv("X"):\n    modules.append(e)', "a.cu b.cu:X"),
        ('b = ["b.cu"]\ns += b + ["src/c.cu"] if os.getenv("X") else b', "a.cu b.cu src/c.cu:X"),
        ('if os.getenv("X"):\n    CUDAExtension("x", ["b.cu"])', "a.cu b.cu:X"),
    ],
)
def test_setup_script(text, expected):
    script = f'import os, sys, torch\nfrom glob import glob\ns = ["a.cu"]\n{text}\nCUDAExtension("m", s)'
    assert built(evaluated({"setup.py": script})) == expected


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("CMakeLists.txt", "set(a x)\n" + "set(a x ${a} ${a})\n" * 60, "too many steps"),
        ("CMakeLists.txt", "function(f)\n" + "f()\n" * 9 + "endfunction()\nf()", "called too deeply"),
        ("CMakeLists.txt", "if(A)\n" * 50 + "endif()\n" * 50, "nests more"),
        ("CMakeLists.txt", "add_library(l a.cu\nif(", "cannot be parsed at line 1"),
        ("Makefile", "".join(f"V{n} = $(V{n + 1}) $(V{n + 1})\n" for n in range(24)), "too many steps"),
    ],
)
def test_a_build_that_cannot_be_evaluated_says_why(name, text, problem, monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 40_000)
    build = evaluated({name: text})
    assert problem in " ".join([build.tops[name] or "", *build.not_understood.values()])


def test_long_lists_cost_steps_in_proportion(monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 0)
    text = (
        "project(p)\n"
        + "if(WITH_X)\nset(S ${S} b.cu)\nendif()\nlist(APPEND S a.cu)\n" * 1000
        + "add_library(l ${S})"
    )
    build = evaluated({"CMakeLists.txt": text})
    assert (build.tops, built(build)) == ({"CMakeLists.txt": None}, "a.cu b.cu:WITH_X")


def test_a_loop_that_sets_a_variable_under_a_test_costs_steps_in_proportion(monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 600_000)
    turns = " ".join(f"h{number}" for number in range(2000))
    loop = f"foreach(h {turns})\nif(Foo_FOUND)\nset(A ${{h}})\nelseif(WITH_X)\nset(B ${{h}})\nendif()\nendforeach()"
    assert evaluated({"CMakeLists.txt": f"project(p)\n{loop}"}).tops == {"CMakeLists.txt": None}


def test_a_recursive_make_with_a_generated_include_costs_steps_in_proportion(monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 0)
    folders = [f"d{number}" for number in range(20)]
    rules = "include ../config.mk\nlib.a: k.o $(MORE:=.o)\n\tar r $@ $^\nall test check: lib.a\n%.o: %.cu\n\tnvcc -c $<"
    files = {f"{folder}/Makefile": rules for folder in folders}
    files["Makefile"] = "all:\n" + "".join(f"\t$(MAKE) -C {folder}\n" for folder in folders)
    others = [f"{folder}/{name}.cu" for folder in folders for name in ("k", *range(200))]
    notes = {path: read_notes(text, "make", RULES, None) for path, text in files.items()}
    build = Builds(TREE, [*files, *others], notes, None, RULES).for_cuda
    assert build.tops == {"Makefile": None}
    assert set(built(build).split()) == {f"{folder}/k.cu" for folder in folders}


def test_an_arm_of_a_shared_file_runs_if_any_build_takes_it():
    files = {"a/Makefile": "include ../rules.mk", "b/Makefile": "KERNELS = 1\ninclude ../rules.mk"}
    assert not evaluated(files | {"rules.mk": "ifdef KERNELS\nCC = nvcc\nendif\n"}).off_at("rules.mk", 2)


def test_a_setting_on_a_command_line_is_no_unknown_source():
    build = evaluated({"Makefile": 'app: a.cu\n\tnvcc $< LIBS="-lm $$LIBS" -o $@'})
    assert [target.opaque for target in build.targets] == [False]


DOUBLING = "project(p)\nset(a x)\n" + "set(a x ${a} ${a})\n" * 60


def test_no_build_is_blamed_for_the_steps_of_another(monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 80_000)
    busy = "project(p)\n" + "foreach(i 1 2 3 4 5 6 7 8)\n" * 3 + "set(x y)\n" + "endforeach()\n" * 3
    files = {"a/CMakeLists.txt": DOUBLING, "y/CMakeLists.txt": busy, "z/CMakeLists.txt": "project(p)"}
    assert [top for top, problem in evaluated(files).tops.items() if problem] == ["a/CMakeLists.txt"]
    tops = evaluated(files | {f"b{number}/CMakeLists.txt": DOUBLING for number in range(20)}).tops
    assert tops["z/CMakeLists.txt"] is None and tops["y/CMakeLists.txt"].startswith("Other builds")


@pytest.mark.parametrize(
    "shared",
    [DOUBLING, "function(f)\nf()\nf()\nf()\nendfunction()\nf()", "set(a x)\n" + 'set(a "${a}${a}")\n' * 600],
    ids=["lists", "recursion", "strings"],
)
def test_many_costly_tops_take_steps_in_proportion_to_their_text(shared, monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 80_000)
    spent, spend = [], Interpreter.spend
    monkeypatch.setattr(Interpreter, "spend", lambda self, steps: (spend(self, steps), spent.append(steps)))
    tops = {f"t{number}/CMakeLists.txt": "project(p)\ninclude(../all.cmake)" for number in range(40)}
    evaluated(tops | {"all.cmake": shared})
    assert sum(spent) < 100_000 + 40 * 2_100


WORDS = 'a.cu X ${X} "${X}" ${ARGN} "" NOT AND ( ) STREQUAL IN LISTS CACHE GLOB RELATIVE REGEX REPLACE APPEND FILTER [ * 1 ALIAS NAME'
COMMANDS = "set list string file option f project include add_library add_subdirectory target_sources cmake_parse_arguments add_x_test"
LINES = [
    *("X = $(X) a.o", "a: $(X)", "\tnvcc $(X", "X += $(foreach a,$(X),$(a:.o=))", "include $(X)", ": a", "\t$(MAKE) -C ."),
    *("ifeq ($(X))\nendif", "ifdef\nendif", "Y := $(shell find -name)", "$(X): Y = $()", "define X\nendef", "X = $(subst ,,$)"),
]  # fmt: skip


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(COMMANDS.split()), st.lists(st.sampled_from(WORDS.split()), max_size=6)),
        max_size=5,
    ),
    st.lists(st.sampled_from(LINES), max_size=6),
)
def test_odd_builds_name_only_files_of_the_scan(commands, lines):
    blocks = (f"if({' '.join(words)})\nendif()\n{name}({' '.join(words)})\n" for name, words in commands)
    build = evaluated({"CMakeLists.txt": "".join(blocks), "Makefile": "\n".join(lines)})
    assert {w.text for target in build.targets for w in target.sources} <= {
        *SOURCES,
        *build.files,
        "CMakeLists.txt",
        "Makefile",
    }
