"""Stages pass frozen values."""

import ast
from collections.abc import Mapping, Set
from pathlib import Path

import pytest
from msgspec import Struct
from pyroaring import AbstractBitMap

import hipest
from hipest.pipeline import analysis
from hipest.rules.load import load_rules
from hipest.rules.ruleset import RuleSet

PROJECT = {
    # A harmless test, and a hazard on a line that has no name of NVIDIA's.
    "src/k.cu": """
        #include "bits.cuh"
        __global__ void k(int* y) {
          int lane = threadIdx.x % 32;
          y[lane] = __shfl_sync(0xffffffff, count(*y), 0);
          register int n = 0;
        #pragma unroll
          n++;
        }
        int main() { k<<<1, 64>>>(0); cudaFree(0); }
    """,
    "src/bits.cuh": """
        __host__ __device__ inline int count(unsigned x) {
        #ifdef __CUDA_ARCH__
          return __popc(x);
        #else
          return __builtin_popcount(x);
        #endif
        }
    """,
    # The build runs HIPIFY, which earns nothing for a file that it does not build.
    "third_party/other/o.cu": "void o() { cudaFree(0); }",
    "Makefile": """
        app: src/k.cu
        \thipify-perl src/k.cu > k.hip
        \thipcc k.hip -o app
    """,
}


def contents(value):
    """All that a value holds, as a copy that shares nothing with it."""
    if isinstance(value, Struct):
        return [contents(getattr(value, field)) for field in value.__struct_fields__]
    if isinstance(value, Mapping):
        return {key: contents(each) for key, each in value.items()}
    if isinstance(value, Set | AbstractBitMap):
        return sorted(value)
    if isinstance(value, tuple | list):
        return list(map(contents, value))
    return value.digest if isinstance(value, RuleSet) else repr(value)


@pytest.fixture
def resolved(scan, monkeypatch):
    """The result, the project, and what the project held when resolve was done."""
    seen, resolve = [], analysis._resolve

    def watched(job):
        made = resolve(job)
        seen.extend([made.project, contents(made.project)])
        return made

    monkeypatch.setattr(analysis, "_resolve", watched)
    return scan(PROJECT), *seen


def test_no_later_stage_changes_the_project(resolved):
    result, project, before = resolved
    sites = {(site.file, site.rule): site for site in result.sites}
    assert ("src/bits.cuh", "portable-branch") in sites
    assert sites["src/k.cu", "stray-unroll"].snippet == "#pragma unroll"
    assert ("src/k.cu", "converted-at-build") in sites
    assert ("third_party/other/o.cu", "hipify") in sites
    assert contents(project) == before


def test_the_project_refuses_changes(resolved):
    project = resolved[1]
    unit = project.units[0]
    for value, field in (
        (project, "amd"),
        (project.amd, "roots"),
        (unit, "converter"),
        (unit.facts, "lines"),
    ):
        with pytest.raises(AttributeError):
            setattr(value, field, None)
    for table in (
        project.units,
        project.numbers,
        project.amd.left_out,
        unit.states,
        unit.targets,
        unit.macros,
    ):
        with pytest.raises(TypeError):
            table[0] = None
    assert not hasattr(project.possible.closure[0], "add")


def test_outside_the_checks_only_those_who_raise_a_rule_name_it():
    """Ids without a hyphen are everyday words. `verify` has a kind of disagreement that is spelt as one."""
    package, rules = Path(hipest.__file__).parent, load_rules()
    ids = {name for name in (*rules.rules, *rules.ecosystem.ids()) if "-" in name}
    naming = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in ("checks", "verify")
        and any(
            isinstance(node, ast.Constant) and node.value in ids
            for node in ast.walk(ast.parse(path.read_bytes()))
        )
    }
    assert naming == {
        "classify/credit.py",
        "classify/judge.py",
        "classify/routes.py",
        "extract/python/kernels.py",
        "model/findings.py",
    }


def test_a_bar_follows_every_stage_and_a_callback_only_the_sources(write, scanners):
    class Bar(list):
        def __call__(self, done, total):
            self.append((done, total))

    class StagedBar(Bar):
        begin = list.append

    root = write(
        {"a.cu": "void f() { cudaFree(0); }", "b.cu": "int b;", "Makefile": "a: a.cu\n\tnvcc a.cu\n"}
    )
    plain, staged, scanner = Bar([None]), StagedBar([None]), scanners()
    for bar in (staged, plain):  # the second scan has nothing to check
        scanner.scan(scanner.tree([root]), bar)
    assert plain[1:] == [(1, 2), (2, 2)]
    assert staged[1:] == [
        *("Reading other files", (1, 1), "Reading sources", (1, 2), (2, 2)),
        *("Evaluating the build", "Following includes", "Checking the code", (1, 2), (2, 2)),
        *("Judging the sites", "Planning"),
    ]
