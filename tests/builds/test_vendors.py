"""What Make and `setup.py` say of each vendor's side: the compiler, the converter, and refusals."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from hipest.builds.evaluate import Builds
from hipest.extract.notes import read_notes
from hipest.rules.load import load_rules

RULES = load_rules()
TREE = SimpleNamespace(root=Path("project"), prefix="", is_past=False, starts=[""], has=lambda _: False)
ROCM = {"torch.version.hip": "ON"}


def evaluated(files, switches):
    notes = {
        path: read_notes(text, RULES.ecosystem.kind_of(path), RULES, None) for path, text in files.items()
    }
    return Builds(TREE, [*files, "a.cu", "b.cu", "a.h"], notes, None, RULES).evaluate(switches)


def has_hip(build):
    return any(word.text == "HIP" and not word.off for word in build.languages)


def switches_for_hip(files):
    """None if no switch leads to a step for AMD."""
    found = [word.off for word in evaluated(files, {}).languages if word.text == "HIP"]
    switches = {reason.switch: reason.value for reason in min(found, key=len, default=())}
    return switches if has_hip(evaluated(files, switches)) else None


APP = "app: a.cu\n\t$(GPU) $< -o $@\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"GPU = hipcc\n{APP}", {}),
        (f"GPU = $(shell which hipcc)\n{APP}", {}),
        (f"GPU = clang++ -x hip\n{APP}", {}),
        (f"GPU = nvcc\n{APP}amd: GPU = hipcc\namd: app\n", {}),
        (f"GPU = nvcc\n{APP}amd:\n\t$(MAKE) GPU=hipcc app\n", {}),
        ("%_amd: %.cu\n\thipcc $< -o $@\n", {}),
        (f"ifdef USE_HIP\nGPU = hipcc\nelse\nGPU = nvcc\nendif\n{APP}", {"USE_HIP": "ON"}),
        (f"GPU = $(if $(ON_AMD),hipcc,nvcc)\n{APP}", {"ON_AMD": "ON"}),
        (f"V ?= nv\nCC_nv = nvcc\nCC_amd = hipcc\nGPU = $(CC_$(V))\n{APP}", {"V": "amd"}),
        (f"V = cuda\nGPU = nvcc\nifneq ($(filter rocm,$(V)),)\nGPU = hipcc\nendif\n{APP}", {"V": "rocm"}),
        (f"GPU = nvcc\nifeq ($(MAKECMDGOALS),amd)\nGPU = hipcc\nendif\n{APP}", {"MAKECMDGOALS": "amd"}),
        (f"HIPCC = hipcc\nGPU = nvcc\n{APP}", None),
        (f"GPU = nvcc\n{APP}\techo hipcc a.cu # hipcc a.cu\n\thipcc --version\n$(info hipcc a.cu)\n", None),
        (f"GPU = nvcc\ndefine unused\nb: b.cu\n\thipcc b.cu\nendef\n{APP}", None),
        (f"ifdef USE_HIP\nGPU = hipcc\nendif\nGPU = nvcc\n{APP}", None),
        (f"override USE_HIP = 0\nGPU = nvcc\nifeq ($(USE_HIP),1)\nGPU = hipcc\nendif\n{APP}", None),
        (f"GPU = nvcc\nifeq (a,b)\nGPU = hipcc\nendif\n{APP}", None),
    ],
)
def test_make_builds_for_amd_only_if_a_command_does(text, expected):
    assert switches_for_hip({"Makefile": text}) == expected


def test_other_makefiles_count():
    assert switches_for_hip({"Makefile": f"GPU = nvcc\n{APP}", "Makefile.hip": f"GPU = hipcc\n{APP}"}) == {}
    parts = {"make.nv": "GPU = nvcc", "make.amd": "GPU = hipcc"}
    assert switches_for_hip({"Makefile": f"V ?= nv\ninclude make.$(V)\n{APP}"} | parts) == {"V": "amd"}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("app: a.hip b.cu\n\thipcc $^\n%.hip: %.cu\n\thipify-perl $< > $@\n", [["a.cu"]]),
        ("app:\n\tfor f in *.cu a.h; do hipify-perl -inplace $$f; done\n", [["a.cu", "b.cu"], ["a.h"]]),
        ("app:\n\thipify-perl -inplace $(shell ./list)\n", [[]]),
        ("HIPIFY = hipify-perl\napp:\n\techo $(HIPIFY) a.cu\n", []),
    ],
)
def test_what_make_converts(rules, expected):
    runs = evaluated({"Makefile": rules}, {}).converters
    assert [[word.text for word in run.sources] for run in runs] == expected


def test_make_names_its_compilers_libraries_and_refusals():
    text = (
        "ifdef USE_HIP\n$(error no)\nendif\napp: a.o\n\tg++ $^ -lcublas\n%.o: %.cu\n\tnvcc -lineinfo -c $<\n"
    )
    build = evaluated({"Makefile": text}, {})
    (app,) = build.targets
    assert ([w.text for w in (*app.compilers["a.cu"], *app.links)], build.refusals) == (
        ["nvcc", "-lcublas"],
        [],
    )
    assert evaluated({"Makefile": text}, {"USE_HIP": "ON"}).refusals == [("Makefile", 2, ("USE_HIP",))]


@pytest.mark.parametrize(
    "line",
    [
        "include absent.mk",
        "$(eval $(shell ./rules))",
        "$(eval S = $(shell ls *.cu))",
        "$(shell ./name) = 1",
        "words",
        "all: ; $(MAKE) -C absent",
    ],
)
def test_make_says_what_it_does_not_follow(line):
    assert list(evaluated({"Makefile": f"A = 1\n{line}\n{APP}"}, {}).not_understood) == [("Makefile", 2)]


@pytest.mark.parametrize(
    "text",
    [
        "A := x\n" + "A := $(A)$(A)\n" * 60,
        "A := x y\n" + "A := $(A) $(A)\n" * 60,
        "A := xx\n" + "A := $(subst x,$(A),$(A))\n" * 60,
        "A := 1 2 3 4 5 6 7 8 9\nB := " + "$(foreach a,$(A)," * 12 + ")" * 12,
        "f = $(call f)\nA := $(call f)",
        "f = $(eval $(value g))\ng = $(f)$(call f)\n$(call f)",
        "A := " + "$(" * 5000 + ")" * 5000,
        "a:\n\t" + "for x in 1 2 3 4 5 6 7 8 9; do " * 12 + "true" + "; done" * 12,
    ],
    ids=["word", "list", "subst", "loops", "call", "eval", "nesting", "shell loops"],
)
def test_a_makefile_that_runs_away_is_cut_short_and_says_so(text, monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 100_000)
    assert "to evaluate" in evaluated({"Makefile": text}, {}).tops["Makefile"]


def setup(text):
    imports = (
        "import sys, torch\nfrom torch.utils.cpp_extension import CUDAExtension, CppExtension, ROCM_HOME\n"
    )
    return {"setup.py": imports + text}


EXTENSION = '\nCUDAExtension("m", ["a.cu"])'


@pytest.mark.parametrize(
    ("text", "is_for_amd"),
    [
        ("flags = [] if torch.version.hip else ['-O3']" + EXTENSION, True),
        ("if ROCM_HOME is not None:\n    flags = []" + EXTENSION, True),
        (
            "def check():\n    return torch.version.hip\nIS_ROCM = check()\nif not IS_ROCM:\n    nvcc()"
            + EXTENSION,
            True,
        ),
        ("e = CUDAExtension if torch.version.hip else CppExtension\ne('m', ['a.cu'])", True),
        (EXTENSION, False),
        ("print(torch.version.hip)\nIS_ROCM = torch.version.hip is not None" + EXTENSION, False),
        ("if torch.version.hip:\n    print('not tested')" + EXTENSION, False),
        ("if torch.version.hip:\n    sys.exit(1)" + EXTENSION, False),
        ("if not torch.version.hip:\n    CUDAExtension('m', ['a.cu'])", False),
        (
            "def f():\n    if torch.version.hip:\n        return []\n    return CUDAExtension('m', ['a.cu'])\nf()",
            False,
        ),
    ],
)
def test_a_setup_script_builds_for_amd_if_it_acts_on_the_answer(text, is_for_amd):
    build = evaluated(setup(text), ROCM)
    converted = [word.text for run in build.converters if not run.tool.off for word in run.sources]
    assert (has_hip(build), converted) == (is_for_amd, ["a.cu"] if is_for_amd else [])
    assert not has_hip(evaluated(setup(text), {}))


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("assert torch.version.cuda", [3]),
        ("def check():\n    if torch.version.hip:\n        raise OSError\ncheck()", [5]),
        ("def check():\n    assert torch.version.cuda\nif not torch.version.hip:\n    check()", []),
        ("try:\n    assert torch.version.cuda\nexcept AssertionError:\n    pass", []),
    ],
)
def test_a_setup_script_may_refuse(text, lines):
    assert [refusal.line for refusal in evaluated(setup(text + EXTENSION), ROCM).refusals] == lines


@pytest.mark.parametrize(
    "text",
    [
        "ifdef USE_X\nx: b.cu\n\ttrue\nelse\n\tifeq (a,b)\n\tS = b.cu\n\tendif\nendif\n",
        ".ONESHELL:\nifdef USE_X\nx:\n\tif true; then true\n\telse\n\ttrue; fi\nS = b.cu\nendif\n",
    ],
)
def test_an_indented_directive_is_told_from_a_recipe(text):
    build = evaluated({"Makefile": f"{text}app: a.cu $(S)\n\tnvcc $^\n"}, {})
    built = [word.text for target in build.targets for word in target.sources if not word.off]
    assert (built, build.tops) == (["a.cu"], {"Makefile": None})


def test_options_for_the_host_compiler_are_taken_apart():
    text = 'app: a.cu\n\tnvcc -Xcompiler "-DA -DB" -Xcompiler=-DC,-DD $<\n'
    (app,) = evaluated({"Makefile": text}, {}).targets
    assert [word.text for word in app.flags if word.text != "-Xcompiler"] == ["-DA", "-DB", "-DC", "-DD"]


def test_a_large_makefile_is_read_in_part_and_says_so():
    options = "ifdef USE_HIP\nGPU = hipcc\nendif\nifdef USE_MORE\napp: b.cu\nendif\n"
    files = {"Make.rules": "A = 1\n" * 1000 + options + APP, "side/Makefile": "include ../Make.rules"}
    files["Makefile"] = "GPU = nvcc\ninclude Make.rules"
    build = evaluated(files, {})
    assert [word.text for target in build.targets for word in target.sources] == ["a.cu"]
    assert sorted(build.not_understood) == [("Make.rules", 1), ("Makefile", 1)]
    assert switches_for_hip(files) == {"USE_HIP": "ON"}
