"""The gates for a finished port and for suppressions, and changes that only look like new work."""

import pytest
from msgspec.structs import replace

from hipest.checks.hazards import CHECKS
from hipest.config import Gates
from hipest.rules.load import load_rules
from hipest.tracking.compare import compare
from hipest.tracking.gates import check

PORTED = "#include <hip/hip_runtime.h>\nvoid f(void **p) { hipMalloc(p, 4); }\n"
LOAD = "__device__ float f(float *p) { return __ldcs(p); }\n"
OPT_IN = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, %s);"
"""To review if the size is not known."""
VOTE = """__global__ void k(unsigned *y) {
  unsigned votes = __ballot_sync(0xffffffff, y[0]);
  y[threadIdx.x % 32] = votes;
}
"""


def outcome(old, new, **gates):
    [found] = check(replace(new, changes=compare(old, new)), Gates(**gates))
    return found


@pytest.mark.parametrize(
    ("added", "status"),
    [
        ("void g(void **p) { cudaMalloc(p, 4); }", "failed"),
        ("#include <cuda_runtime.h>", "failed"),
        (LOAD, "failed"),
        (f"void g(int n) {{ {OPT_IN % 'n'} }}", "failed"),
        ("void g() { cudaNewerThanTheTables(); }", "failed"),
        ("#if __has_include(<nvml.h>)\n#include <nvml.h>\n#endif", "passed"),
        ("__global__ void k() {}\nvoid g() { k<<<1, 1>>>(); hipFree(0); }", "passed"),
        ("#ifndef __HIP_PLATFORM_AMD__\nvoid g() { cudaFree(0); }\n#endif", "passed"),
        ("#define cudaFree hipFree\nvoid g() { cudaFree(0); }", "passed"),
    ],
)
def test_new_cuda_in_a_finished_port(scan, added, status):
    assert outcome(scan(PORTED), scan(PORTED + added), fail_on_new_cuda=True).status == status


def test_cuda_that_the_amd_build_passed_by_is_new_once_it_is_compiled(scan):
    call = "void f() { cudaFree(0); }\n"
    old = scan(f"#if CUDART_VERSION >= 12000\n{call}#else\nvoid f() {{ g(); }}\n#endif\n")
    assert "bypassed" in {site.rule for site in old.sites}
    assert outcome(scan("void f() {}"), old, fail_on_new_cuda=True).status == "passed"
    assert outcome(old, scan(call), fail_on_new_cuda=True).status == "failed"


def test_a_site_that_is_now_in_doubt_is_no_new_cuda(scan):
    old, new = (scan(f"void g(int n) {{ {OPT_IN % size} }}") for size in ("1024", "n"))
    assert [[site.verdict for site in side.sites] for side in (old, new)] == [["auto"], ["review"]]
    assert outcome(old, new, fail_on_new_cuda=True).status == "passed"


@pytest.mark.parametrize(("include", "status"), [('#include "w.h"\n', "passed"), ("", "failed")])
def test_naming_a_32_is_no_new_site_where_the_constant_is_seen(scan, include, status):
    kernel = "__global__ void k(int *y) { y[threadIdx.x % 32] = __shfl(y[threadIdx.x], 0); }"
    user = '#include "w.h"\n' + kernel.replace("32", "W")
    old = {"a.cu": kernel, "b.cu": user, "w.h": "#define W warpSize"}
    mended = include + kernel.replace("32", "W" if include else "warpSize")
    new = scan(old | {"a.cu": mended, "w.h": "#define W 32"})
    assert "warp-size-constant" in {site.rule for site in new.sites}
    assert outcome(scan(old), new, fail_on_new_manual=True).status == status


def test_the_rules_of_a_literal_32_are_those_whose_checks_blame_a_constant():
    shipped = load_rules().data.rule
    of_literals = {rule.id for rule in shipped if "warp-literal" in rule.traits}
    (constant,) = (rule.id for rule in shipped if "warp-constant" in rule.traits)
    assert set() < of_literals <= {rule for rules in CHECKS.values() if constant in rules for rule in rules}


def test_mending_one_fault_of_a_call_is_no_new_site(scan):
    old, new = scan(VOTE), scan(VOTE.replace("0xffffffff", "~0ull"))
    assert (old.sites[0].rule, new.sites[0].rule) == ("narrow-mask", "truncated-vote")
    assert outcome(old, new, fail_on_new_manual=True).status == "passed"


@pytest.mark.parametrize(
    "code",
    [
        "float f(float a, float b) { return max(a,@max(b, a * b)); }",
        "bool f(cudaDeviceProp p) { return p.major == 8 ||@p.major == 9; }",
    ],
)
def test_wrapping_a_line_adds_no_site(scan, code):
    joined, wrapped = (scan(code.replace("@", space)).summary.manual_sites for space in " \n")
    assert joined == wrapped == 1


def test_mending_a_manual_site_is_no_new_cuda(scan):
    old, new = (scan(f"void f(cudaEvent_t *e) {{ cudaEventCreate(e{flags}); }}") for flags in (", 1", ""))
    assert (old.summary.manual_sites, new.summary.manual_sites) == (1, 0)
    assert outcome(old, new, fail_on_new_cuda=True).status == "passed"


@pytest.mark.parametrize(
    ("files", "ignore", "status"),
    [
        ("// hipest: ignore\n" + LOAD, [], "failed"),
        ("// hipest: ignore ...\n" + LOAD, [], "failed"),
        ({"a.py": "import pycuda  # hipest: ignore"}, [], "failed"),
        (LOAD, [{"path": "a.cu"}], "failed"),
        ("// hipest: ignore\n" + LOAD, [{"path": "a.cu", "reason": "a benchmark"}], "passed"),
        ("// hipest: ignore 不要\n" + LOAD, [], "passed"),
    ],
)
def test_suppressions_can_need_a_reason(scan, files, ignore, status):
    [found] = check(scan(files, ignore=ignore), Gates(require_reasons=True))
    assert found.status == status


@pytest.mark.parametrize(
    "code",
    [
        "void f() {\n// hipest: ignore why\nx = a +\n  b +\n  __ldcs(p);\nHAZARD\n}",
        "void f() {\nHAZARD\nx = __ldcs(p) +\n  g(a,\n  b); // hipest: ignore why\n}",
        "void f() {\nHAZARD\nfor (i = __ldcs(p);\n i < 9;\n i++)\n  g(); // hipest: ignore why\n}",
        "// hipest: ignore why\nfloat f() {\n  return __ldcs(p);\n}\nvoid g() { HAZARD }",
        "void g() { HAZARD }\nfloat f() {\n  return __ldcs(p);\n} // hipest: ignore why",
        "// hipest: ignore why\n#define L(p) \\\n  __ldcs(p)\nvoid g() { HAZARD }",
        "// hipest: ignore why\nfloat f(int a = __ldcs(p)) {\n  HAZARD\n  return a;\n}",
        "void f() { int t[] = {\n// hipest: ignore why\n__ldcs(p),\n__stcs(p, 1)}; }",
        "void f() { g(\n__ldcs(p), // hipest: ignore why\n__stcs(p, 1)); }",
        "void f() {\nif (__stcs(p, 1))\n  if (__ldcs(\n  p)) // hipest: ignore why\n    g();\n}",
        "void f() {\n__ldcs(p); // hipest:\n           // ignore\n           // why\nHAZARD\n}",
        "void f() {\n__ldcs(p); // hipest: ignore why\n// another matter\nHAZARD\n}",
        "#define S __stcs(p, 1)\nint x = __ldcs(p); // hipest: ignore why",
    ],
)
def test_a_comment_covers_its_statement_however_it_is_wrapped_and_no_other(scan, code):
    sites = scan(code.replace("HAZARD", "__stcs(p, 1);")).sites
    assert {site.symbol: site.suppressed for site in sites} == {"__ldcs": "why", "__stcs": None}


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "from pycuda import (\n    driver,\n)  # hipest: ignore why\nimport cuml\n"},
        {"a.py": "import cuml\n", "Makefile": "# hipest: ignore why\nL = -lm \\\n  -lcudnn\n"},
    ],
)
def test_so_does_one_in_a_script(scan, files):
    assert [library.name for library in scan(files).libraries if library.missing] == ["cuML"]


def test_a_repaired_file_is_no_new_work_but_the_rest_is_still_judged(scan):
    user = '#include "a.h"\n__device__ int g(int x) { return __shfl_sync(MASK, x, 0); }\n'
    header = f"#include <cudnn.h>\n#define MASK 0xffffffff\n{LOAD}"
    broken, repaired = scan({"a.h": header + "\0", "b.cu": user}), {"a.h": header, "b.cu": user}
    found = outcome(broken, scan(repaired), fail_on_new_manual=True)
    assert found.status == "passed" and "could not read it: a.h" in found.reason
    assert outcome(broken, scan(repaired), max_increase=0.5).status == "passed"
    assert outcome(broken, scan(repaired | {"c.cu": LOAD}), fail_on_new_manual=True).status == "failed"


@pytest.mark.parametrize(
    ("minutes", "limit", "words"),
    [(1361.5, 20, "22.7 h, is over"), (1201, 20, "20.02 h, is over"), (0.3, 1, "0.01 h")],
)
def test_hours_are_rounded_as_far_as_the_limit_allows(scan, minutes, limit, words):
    result = scan("int x;")
    [found] = check(replace(result, summary=replace(result.summary, minutes=minutes)), Gates(max_hours=limit))
    assert words in found.reason


def test_the_summary_shows_new_excludes_and_suppressions(repo, cli, ptx):
    repo.commit(
        {"a.cu": ptx, "b.cu": LOAD, "old/c.cu": LOAD, "a.py": "", "hipest.toml": 'exclude = ["old/"]'}
    )
    config = 'exclude = ["old/", "b.cu"]\n[[ignore]]\npath = "a.cu"\nreason = "for later"\n'
    python, code = "import pycuda  # hipest: ignore optional", f"// hipest: ignore a test\n{LOAD}"
    repo.write({"hipest.toml": config, "a.py": python, "d.cu": code})
    page = cli("scan", repo.root, "-j1", "--baseline-ref", "HEAD", "--format", "markdown").stdout
    assert "### New excludes (1)\n\n- `b.cu`" in page
    assert "### New suppressions in the settings (1)\n\n- `a.cu`: for later" in page
    assert "### Newly suppressed sites (1)\n\n- `__ldcs` at `d.cu:2`: a test" in page
    assert "### Newly suppressed advisories" in page


def test_what_hipify_leaves_of_a_manual_call_is_not_new(scan):
    code = "void f() {\n  cublasGemmEx(h, a,\n    CUDA_R_32F, CUBLAS_GEMM_DEFAULT_TENSOR_OP, CUBLAS_GEMM_ALGO1);\n%s}\n"
    converted = '#include "hip/hip_runtime.h"\n' + code.replace("cublasG", "hipblasG").replace(
        "CUDA_R", "HIP_R"
    )
    old, new = scan(code % ""), scan({"a.hip": converted % ""})
    assert (old.summary.manual_sites, new.summary.manual_sites) == (1, 2)
    changes = compare(old, new)
    assert [s for s in (*changes.new_sites, *changes.resolved_sites) if s.verdict == "manual"] == []
    more = scan({"a.hip": converted % "  g(CUBLAS_GEMM_ALGO2);\n"})
    assert outcome(old, more, fail_on_new_manual=True).status == "failed"


@pytest.mark.parametrize(
    ("cuda", "hip"),
    [
        ("cudaEventCreate(e, 1);", "hipEventCreate(e, 1);"),
        (
            "cudaDeviceGetAttribute(&n, cudaDevAttrMaxBlocksPerMultiprocessor, 0);",
            "hipDeviceGetAttribute(&n, hipDeviceAttributeMaxBlocksPerMultiprocessor, 0);",
        ),
    ],
)
def test_nor_if_the_converted_file_was_reformatted(scan, cuda, hip):
    old = scan(f"void f() {{ {cuda} }}")
    once, twice = (scan("void\nf()\n{\n" + f"  {hip}\n" * times + "}") for times in (1, 2))
    assert (old.summary.manual_sites, once.summary.manual_sites) == (1, 1)
    statuses = [outcome(old, new, fail_on_new_manual=True).status for new in (once, twice)]
    assert statuses == ["passed", "failed"]


def test_the_summary_shows_other_changed_settings(repo, cli):
    before = '[tool.hipest]\nrocm = "7.0"\ngates.max_hours = 0\n'
    repo.commit({"a.cu": "int x;", "pyproject.toml": before})
    after = 'rocm = "7.0"\njobs = 1\ndefines = ["SKIP"]'
    repo.write({"a.cu": f"#ifndef SKIP\n{LOAD}#endif", "pyproject.toml": "", "hipest.toml": after})
    text = cli("scan", repo.root, "--baseline-ref", "HEAD").stdout
    assert 'sides (2):\n  defines (unset → ["SKIP"])\n  gates.max_hours (0 → unset)\n' in text
