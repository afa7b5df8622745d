"""Harmless rewrites of the sample projects never fail the gate, and planted hazards always do."""

import os
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from hipest.config import Gates
from hipest.render.redact import without_snippets
from hipest.tracking.compare import compare
from hipest.tracking.gates import check
from hipest.tracking.stored import load_result
from rewrites import REWRITES

TOP = Path(__file__).parents[2]
PROJECTS = {
    root.name: {p.relative_to(root).as_posix(): p.read_text() for p in sorted(root.rglob("*")) if p.is_file()}
    for root in sorted((TOP / "sample_projects").iterdir())
    if root.is_dir()
}
SEEDS = range(int(os.environ.get("HIPEST_SEEDS", "6")))
# The first four are a second site of a kind that a sample has.
HAZARDS = [
    "__device__ float planted(float x) { return __shfl_xor_sync(0xffffffff, x, 1); }",
    "__device__ int planted(int x) { return __shfl_sync(~0ull, x, threadIdx.x % 32); }",
    '__device__ unsigned planted() { unsigned m; asm("mov.u32 %0, %%lanemask_lt;" : "=r"(m)); return m; }',
    "__device__ int planted(int a) { return __dp4a(a, a, 0); }",
    "__device__ void planted() { __trap(); }",
    "__device__ float planted(float *p) { return __ldcs(p); }",
]


def gate(old, new):
    [outcome] = check(replace(new, changes=compare(old, new)), Gates(fail_on_new_manual=True))
    return outcome


def rewritten(files, random):
    for rewrite in random.sample(REWRITES, random.randint(2, 5)):
        files = rewrite(files, random)
    return files


@pytest.mark.parametrize("rewrite", REWRITES)
def test_each_rewrite_passes_both_ways(scan, rewrite):
    files = PROJECTS["warp_kernels"]
    after = rewrite(files, Random(0))
    assert after != files
    old, new = scan(files), scan(after)
    assert old.summary.manual_sites > 10
    assert [gate(old, new).reason, gate(new, old).reason] == ["no new manual site or missing library"] * 2


@pytest.mark.parametrize("name", PROJECTS)
def test_seeded_rewrites_pass_and_a_hazard_among_them_fails(scan, name):
    old = scan(PROJECTS[name])
    for seed in SEEDS:
        random = Random(seed)
        files = rewritten(PROJECTS[name], random)
        baseline = without_snippets(old) if seed == 0 else old
        outcome = gate(baseline, scan(files))
        assert outcome.status == "passed", (seed, outcome.reason)

        path = random.choice([path for path in files if path.endswith(".cu")])
        new = scan(files | {path: f"{files[path]}\n{HAZARDS[seed % len(HAZARDS)]}\n"})
        assert gate(baseline, new).status == "failed", seed


def test_matching_needs_nothing_that_an_earlier_release_did_not_store():
    old = load_result(TOP / "tests/stored/result.json")
    manual = [site for site in old.sites if site.verdict == "manual"]
    moved = [replace(s, file="moved.cu", function="g", snippet="", fingerprint="edited") for s in old.sites]
    assert manual and gate(old, replace(old, sites=tuple(moved))).status == "passed"
    assert gate(old, replace(old, sites=(*moved, manual[0]))).status == "failed"
