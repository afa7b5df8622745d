"""No shape of code makes the checks crash or run away, and what a limit cuts short is named."""

import pytest

from hipest.checks import hazards
from hipest.checks.check import CHECKS
from hipest.cpp import budget
from hipest.cpp.program import Program

LAUNCH = "void start() { k<<<1, 64>>>(0); }\n"
MASK = "__device__ int other(int v) { return __shfl_sync(0xffffffff, v, 0); }\n"


def kernel(body):
    return f"__global__ void k(int* y) {{ int t = threadIdx.x, v = y[t];\n{body}\ny[t] = v; }}\n"


def each(count, line):
    return "".join(line.replace("@next", str(n + 1)).replace("@", str(n)) + "\n" for n in range(count))


def rules(result):
    return [site.rule for site in result.sites]


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "_STEPS_FOR_EACH_FILE", 5000)


RUNAWAYS = {
    "else if": kernel("if (t < 0) {}" + each(300, "else if (t == @) v = __shfl_xor_sync(~0ull, v, 1);")),
    "exploding macro": "#define M0 1\n" + each(40, "#define M@next (M@ + M@)") + kernel("__syncwarp(M40);"),
    "nested brackets": kernel("__syncwarp(" + "(" * 3000 + "1" + ")" * 3000 + ");"),
    "nested blocks": kernel("if (v) " * 1000 + "__syncwarp(1);"),
    "nested templates": kernel("A<" * 40 + "int" + "*>" * 40 + " a = __ballot(v);"),
    "long conditional": kernel("v = " + "v ? 1 : " * 3000 + "__ballot(v);"),
}


@pytest.mark.parametrize("code", RUNAWAYS.values(), ids=RUNAWAYS)
def test_a_file_that_meets_a_limit_is_named_and_keeps_its_other_sites(scan, small_budget, code):
    result = scan({"a.cu": MASK + code + LAUNCH, "b.cu": MASK})
    assert [(each.file, each.reason.partition(":")[0]) for each in result.skipped] == [
        ("a.cu", "not fully analysed")
    ]
    found = {(site.file, site.rule) for site in result.sites}
    assert found >= {("a.cu", "launch"), ("a.cu", "narrow-mask"), ("b.cu", "narrow-mask")}


def test_a_kernel_that_is_too_long_to_run_has_a_site_for_each_open_question(scan):
    result = scan(kernel(each(500, "if (v == @) return; v = __shfl_down_sync(~0ull, v, 1);")) + LAUNCH)
    assert rules(result).count("possible-full-mask") == 500
    assert [site.symbol for site in result.sites if site.rule == "possible-lanes-differ"] == [
        "too many steps"
    ]


LONG = {
    "one dim3": (
        "void f(int n) { dim3 b; int w = warpSize;" + each(600, "b = dim3(@); k<<<1, b>>>(0);") + "}",
        "launch",
    ),
    "arms": (
        kernel(each(600, "#if __CUDA_ARCH__\nv = __ldg(y + @);\n#else\nv = y[@];\n#endif")),
        "portable-branch",
    ),
    "arms with macros": (each(600, "#if __CUDA_ARCH__ > 600\n#define F@(x) x\n#endif"), "vanishing-code"),
}


@pytest.mark.parametrize(("code", "rule"), LONG.values(), ids=LONG)
def test_long_code_takes_steps_in_proportion(scan, small_budget, code, rule):
    result = scan(code)
    assert not result.skipped and rules(result).count(rule) == 600


@pytest.mark.parametrize(
    "code",
    [
        "typedef unsigned T0;\n" + each(1500, "typedef T@ T@next;") + kernel("T1500 m = v; __syncwarp(m);"),
        kernel("auto m0 = 1u;" + each(1500, "auto m@next = m@;") + "__syncwarp(m1500);"),
        kernel("__syncwarp(1u" + " + v" * 600 + ");"),
        "#define M0 1u\n" + each(100, "#define M@next M@") + kernel("__syncwarp(M100);"),
        "struct C0 { unsigned m; };"
        + each(100, "struct C@next : C@ {};")
        + kernel("C100 c; __syncwarp(c.m);"),
    ],
    ids=["aliases", "copies", "sum", "macros", "bases"],
)
def test_a_long_chain_is_followed_to_its_end(scan, code):
    result = scan(code)
    assert not result.skipped and "narrow-mask" in rules(result)


def test_a_value_is_followed_to_its_end(scan):
    copies = each(600, "auto m@next = m@;")
    assert "truncated-vote" in rules(scan(kernel(f"auto m0 = __ballot(v);{copies} v = __popc(m600);")))


def test_a_test_whose_arms_could_not_be_read_is_not_harmless(scan, monkeypatch):
    code = kernel(each(50, "#if __CUDA_ARCH__\nv = __ldg(y + @);\n#else\nv = y[@];\n#endif"))
    assert rules(scan(code)).count("portable-branch") == 50
    monkeypatch.setattr(budget, "_STEPS_FOR_EACH_FILE", 100)
    monkeypatch.setattr(budget, "_STEPS_FOR_EACH_TOKEN", 0)
    result = scan(code + "\n")
    assert result.skipped and rules(result).count("host-branch-on-device") == 50


def test_the_steps_of_a_file_do_not_depend_on_the_files_before_it(scan, monkeypatch):
    header = """
        #define LANES 32
        #define SWAP(x, n) __shfl_xor_sync(0xffffffff, x, n)
        template <class T> struct Box { using Item = T; T value; };
        __device__ int odd(int v);
        __device__ int even(int v) { return v ? odd(v - 1) : SWAP(v, 1); }
        __device__ int odd(int v) { for (int n = LANES / 2; n; n /= 2) v += SWAP(v, n); return even(v); }
    """
    use = '#include "lanes.h"\n' + kernel("Box<short> b{v}; v = odd(b.value) + even(t % LANES);") + LAUNCH
    steps, programs = {}, []

    def record(file):
        programs.append(file.program)
        steps[file.unit.path] = file.budget._left
        return ()

    monkeypatch.setitem(CHECKS, record, ())
    assert "groups-of-32" in rules(scan({"lanes.h": header, "a.cu": use, "b.cu": use}))
    in_order = dict(steps)
    for numbers in ([2, 1, 0], [1], [2]):
        hazards.check_files(Program(programs[0].project), numbers)
        assert steps == in_order


@pytest.mark.parametrize(
    "last",
    [
        "using Pairs = __half2*;",
        "typedef __half2& Pair;",
        "using V = float4*;",
        "#define P __half2*",
        "cudaStream_t",
        "uint3 a,",
    ],
)
def test_a_type_at_the_end_of_a_declaration_or_file_breaks_no_check(scan, last):
    result = scan(
        f"#include <cuda_fp16.h>\n__device__ bool f(__half2* a) {{ return a[0] != a[1]; }}\n{last}\n"
    )
    assert not result.skipped and "pair-comparison" in rules(result)


def test_a_file_with_several_faults_is_listed_once(scan):
    (skipped,) = scan(RUNAWAYS["nested brackets"] + "#if 0\n__device__ int a;\n").skipped
    assert "never closed" in skipped.reason and "nests more deeply" in skipped.reason


def test_a_class_that_a_long_macro_declares_breaks_no_check(scan):
    header = "#define PAIR(x) " + "x += 1; " * 50 + "struct Pair { int a, b; } pair = {x, x};"
    files = {"a.h": header, "a.cu": '#include "a.h"\n__device__ void f(float x) { PAIR(x) }'}
    assert not scan(files).skipped


def test_a_value_returns_only_to_the_call_that_passed_it(scan):
    code = """
        int same(int a) { return a; }
        bool is_new(cudaDeviceProp gpu) { return same(gpu.major) >= 8; }
        bool is_newer(cudaDeviceProp gpu) { return same(same(gpu.major)) >= 9; }
        bool is_many(int count) { return same(count) >= 8; }
    """
    tests = [site.snippet for site in scan(code).sites if site.rule == "capability-test"]
    assert len(tests) == 2 and not any("count" in each for each in tests)


@pytest.mark.parametrize(
    ("call", "is_flagged"),
    [
        ("total(v)", True),
        ("SUM(v)", True),
        ("PASTED(sync)(v)", False),
        ("SHUFFLE(down, v)", True),
        ("v", False),
    ],
)
def test_the_wavefront_is_reached_through_calls_and_macros(scan, call, is_flagged):
    header = """
        __device__ int total(int v) { return __shfl(v, 0); }
        #define SUM total
        #define PASTED(x) other_##x
        #define SHUFFLE(way, v) __shfl_##way(v, 16)
    """
    user = f"""
        #include "a.h"
        __device__ int middle(int v) {{ return {call}; }}
        __global__ void k(int* y, int total) {{ y[threadIdx.x % 32] = middle(y[threadIdx.x]); }}
    """
    found = rules(scan({"a.h": header, "a.cu": user}))
    assert ("lane-arithmetic" in found) == is_flagged
