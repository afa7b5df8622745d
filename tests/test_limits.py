"""A limit that cuts an analysis short shows in the result. It never hides work, and earns no credit."""

import json

import pytest

from hipest.model import Result


def lines(template: str, numbers: range) -> str:
    return "".join(template.format(n=n, before=n - 1, after=n + 1) + "\n" for n in numbers)


def messages(result: Result) -> str:
    return " ".join(hint.message for hint in result.hints)


def verdicts(result: Result, symbol: str) -> list[str]:
    return [site.verdict for site in result.sites if site.symbol == symbol]


CALL = "void f() { cudaFree(0); }\n"


@pytest.mark.parametrize(("length", "verdict", "is_told"), [(5, "ported", False), (12, "auto", True)])
def test_a_long_chain_of_macros_that_decide_one_another(scan, length, verdict, is_told):
    chain = lines("#ifdef M{before}\n#define M{n}\n#endif", range(1, length + 1))
    result = scan(f"#ifdef _MSC_VER\n#define M0\n#endif\n{chain}#ifdef M{length}\n{CALL}#endif\n")
    assert (verdicts(result, "cudaFree"), "ends a chain" in messages(result)) == ([verdict], is_told)


@pytest.mark.parametrize(
    ("definitions", "condition", "is_told"),
    [
        ("#define M0 0\n" + lines("#define M{n} M{before}", range(1, 6)), "M5", False),
        ("#define M0 0\n" + lines("#define M{n} M{before}", range(1, 21)), "M20", True),
        ("#define LONG " + " + ".join(["0"] * 30) + "\n", "LONG", True),
        ("", "(" * 150 + "0" + ")" * 150, True),
    ],
    ids=["short", "deep macro", "long macro", "deep condition"],
)
def test_a_condition_that_is_too_much_to_evaluate(scan, definitions, condition, is_told):
    result = scan(f"{definitions}#if {condition}\n{CALL}#endif\n")
    assert verdicts(result, "cudaFree") == ["auto" if is_told else "ported"]
    assert ("could not be decided" in messages(result)) == is_told


def test_macros_that_multiply_are_each_evaluated_once(scan):
    chain = lines("#define M{n} " + " + ".join(["M{before}"] * 12), range(1, 9))
    assert verdicts(scan(f"#define M0 0\n{chain}#if M8\n{CALL}#endif\n"), "cudaFree") == ["ported"]


def test_namespace_aliases_are_followed_to_their_end(scan):
    use = "void f() {{ {}::wmma::fill_fragment(x, 0); }}\n"
    start = "#include <mma.h>\nnamespace a0 = nvcuda;\n"
    direct = scan(start + use.format("a0"))
    chained = scan(start + lines("namespace a{n} = a{before};", range(1, 40)) + use.format("a39"))
    assert verdicts(direct, "nvcuda::wmma::fill_fragment") == ["manual"]
    assert verdicts(chained, "nvcuda::wmma::fill_fragment") == ["manual"]


def test_a_circle_of_aliases_ends(scan):
    result = scan(f"namespace a = b::x;\nnamespace b = a::y;\nint n = a::z;\n{CALL}")
    assert [site.symbol for site in result.sites] == ["cudaFree"]


@pytest.mark.parametrize("parameters", [2, 80])
def test_an_arm_that_only_gives_up_is_no_fallback_at_any_length(scan, parameters):
    unused = lines("(void) p{n};", range(parameters))
    code = f"__global__ void k() {{\n#if __CUDA_ARCH__ >= 700\nwork();\n#else\n{unused}abort();\n#endif\n}}\n"
    assert [(site.verdict, site.rule) for site in scan(code).sites] == [("manual", "vanishing-code")]


@pytest.mark.parametrize("arms", [3, 2000])
def test_no_arm_is_lost_in_a_test_of_many_architectures(scan, arms):
    chain = lines("#elif __CUDA_ARCH__ == {n}\nwork{n}();", range(101, 101 + arms))
    result = scan(f"__global__ void k() {{\n#if __CUDA_ARCH__ == 100\nwork();\n{chain}#endif\n}}\n")
    assert (result.sites[0].verdict, result.sites[0].rule) == ("manual", "vanishing-code")
    assert "ported" not in {site.verdict for site in result.sites}


def test_an_include_with_a_long_path(scan):
    result = scan({"a.cu": f'#include "{"./" * 400}b.cuh"\n', "b.cuh": CALL})
    assert {file.path: file.includes for file in result.files}["a.cu"] == ("b.cuh",)


def test_gpu_code_under_many_options_is_in_the_first_port(scan):
    nested = lines("#ifdef WITH_PART{n}\nvoid f{n}() {{ cudaFree(0); }}", range(8)).replace(
        "cudaFree(0);", ""
    )
    kernel = "__global__ void k() { __trap(); }\n"
    result = scan({"a.cu": nested + kernel + "#endif\n" * 8})
    assert result.summary.first_port_minutes == result.summary.minutes > 0
    assert any("more options than the scan follows" in part.why for part in result.components)


def test_a_long_chain_of_optional_macros(scan):
    chain = lines("#ifdef M{before}\n#define M{n}\n#endif", range(1, 12))
    main = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n"
    result = scan(f"{main}#ifdef WITH_EXTRAS\n#define M0\n#endif\n{chain}#ifdef M11\n{CALL}#endif\n")
    assert [site.component for site in result.sites if site.symbol == "cudaFree"] == ["core"]
    assert "optional macros" in messages(result)


def test_a_kernel_built_through_many_variables(scan):
    chain = lines("s{n} = s{before}.strip()", range(1, 1500))
    result = scan(
        {"a.py": f'import cupy\ns0 = "void g() {{ cudaFree(0); }}"\n{chain}cupy.RawKernel(s1499, "k")\n'}
    )
    assert verdicts(result, "cudaFree") == ["auto"]


def test_a_python_value_passed_through_many_variables(scan):
    def rules(length):
        chain = lines("p{n} = p{before}", range(1, length + 1))
        code = f"import torch\np0 = torch.cuda.get_device_properties(0)\n{chain}assert p{length}.major >= 8\n"
        return [advisory.rule for advisory in scan({"a.py": code}).advisories]

    assert rules(30) == rules(1) != []


TRITON = "import triton\n@triton.jit\ndef k(): pass\n"
CELL = json.dumps({"cells": [{"cell_type": "code", "source": ["print 'old'\nk = '__global__ void k() {}'"]}]})


@pytest.mark.parametrize(
    ("name", "text", "is_listed"),
    [
        ("a.py", TRITON + "print 'old'\n", True),
        ("a.py", TRITON + "x = " + "(" * 500 + ")" * 500, True),
        ("a.ipynb", CELL, True),
        ("a.py", TRITON, False),
        ("a.py", "import os\nprint 'old'\n", False),
    ],
    ids=["syntax", "nesting", "cell", "sound", "no GPU"],
)
def test_python_that_does_not_parse_is_listed_as_unread(scan, name, text, is_listed):
    result = scan({name: text, "a.cu": CALL})
    assert [gap.path for gap in result.not_sized if gap.kind == "unread"] == ([name] if is_listed else [])
    assert not result.skipped


def test_an_address_that_is_too_long_to_read(scan):
    result = scan({"requirements.txt": "https://example.org/" + "x" * 3000 + "#egg=cupy", "a.cu": CALL})
    assert [each.file for each in result.skipped] == ["requirements.txt"]


def test_a_requirement_whose_marker_nests_too_deeply(scan):
    result = scan({"requirements.txt": "tensorrt; " + "(" * 2000 + "os_name == 'posix'" + ")" * 2000})
    assert [library.name for library in result.libraries] == ["TensorRT"]


def test_another_language_at_the_end_of_a_long_line(scan):
    result = scan({"a.cu": CALL, "k.jl": "x = 1; " * 500 + "@cuda k()\n"})
    assert [(gap.path, gap.lines) for gap in result.not_sized] == [("k.jl", 1)]


def test_no_edit_is_promised_for_a_line_that_was_read_in_part(scan):
    def is_fixable(rest):
        test = f"#if defined(__CUDA_ARCH__) {rest}\n"
        (site,) = scan(f"__device__ int f() {{\n{test}return g();\n#else\nreturn h();\n#endif\n}}\n").sites
        return site.fixable

    assert is_fixable("")
    assert not is_fixable("&& 1 " * 60 + "&& __CUDA_ARCH__ != 0")
