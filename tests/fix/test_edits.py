"""Edits to sources and build files."""

import codecs
from pathlib import Path

import pytest

from hipest.errors import HipestError

EDITED = (Path(__file__).parent / "edited.cu").read_text()
LANE = '__device__ int lane() {\n  int id;\n  asm("mov.u32 %0, %%laneid;" : "=r"(id));\n  return id;\n}\n'


def test_each_edit_cures_its_site_once(fix):
    assert {site.rule for site in fix(EDITED).on_request} == {"inline-ptx", "vanishing-code", "missing-this"}
    assert sorted(fix.left()) == ["inline-ptx", "missing-this", "vanishing-code"]
    assert "ex2.approx" in fix.text("a.cu") and "exp2" not in fix.text("a.cu")
    assert fix().changes == []
    fix(unsafe=True)
    assert fix.left() == [] and fix(unsafe=True).changes == []


@pytest.mark.parametrize(
    ("line", "widened"),
    [
        ("#ifndef __CUDACC__ // host", "#if !defined(__CUDACC__) && !defined(__HIPCC__) // host"),
        ("#if defined(__CUDACC__)", "#if defined(__CUDACC__) || defined(__HIPCC__)"),
        ("# if !defined __CUDACC__ && FAST", "# if !(defined __CUDACC__ || defined(__HIPCC__)) && FAST"),
        ("#if defined(__CUDACC__) && FAST", "#if (defined(__CUDACC__) || defined(__HIPCC__)) && FAST"),
        ("#ifdef __CUDACC__\n#elif defined(__HIPCC__)", "#ifdef __CUDACC__\n#elif defined(__HIPCC__)"),
    ],
)
def test_guards_widen_unless_they_know_hip(fix, line, widened):
    fix(f"{line}\nint x;\n#endif\n__global__ void k() {{}}\n")
    assert fix.text("a.cu").startswith(f"{widened}\nint x;") and fix.left() == []


@pytest.mark.parametrize(
    ("mark", "codec", "newline", "comment"),
    [
        (b"", "utf-8", "\r\n", "größer"),
        (codecs.BOM_UTF8, "utf-8", "\n", "größer"),
        (b"", "cp1252", "\n", "größer – schön"),
        (b"", "cp932", "\r\n", "カーネルを起動する"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n", "核函数 😀"),
    ],
)
def test_every_other_byte_is_kept(fix, mark, codec, newline, comment):
    def stored(text):
        return mark + f"// {comment}\n{text}".replace("\n", newline).encode(codec)

    launch = "__global__ void k() {}\n/* " + comment + " */ void f() { k %s1, 1%s(); }"
    fix({"plain.cu": LANE, "a.cu": stored(LANE + launch % ("<< <", ">> >"))})
    guarded = fix.text("plain.cu").replace("#line 4", "#line 5")
    assert "#line 5" in guarded
    assert (fix.root / "a.cu").read_bytes() == stored(guarded + launch % ("<<<", ">>>"))


@pytest.mark.parametrize(
    ("top", "middle", "end"),
    [
        ("// Licence\n#ifndef A_H\n#define A_H\n", "", "#endif\n"),
        ("#if !defined(A_H)\n#define A_H\n", "", "#endif\n"),
        ("/* Licence\n*/\n#pragma once\n", "", ""),
        ("", "#ifndef N\n#define N 4\n#endif\n", ""),
    ],
)
def test_a_marker_is_defined_where_every_build_sees_it(fix, top, middle, end):
    fix({"a.cuh": f"{top}{middle}__device__ float atomicMax(float* p, float v) {{ return v; }}\n{end}"})
    assert fix.text("a.cuh").startswith(f"{top}#ifdef __HIP__")
    assert f"#endif\n{middle}__device__" in fix.text("a.cuh") and "#line" not in fix.text("a.cuh")


@pytest.mark.parametrize(
    ("top", "end"), [("#ifndef A_H\n#define A_H\n", "\n#endif\n"), ("#pragma once\n", "\n"), ("", "")]
)
def test_narrowing_is_allowed_from_the_top_of_its_file_to_the_end(fix, top, end):
    code = "inline dim3 grid(int n) { return dim3{n, 1}; }"
    fix({"a.cuh": f"{top}{code}{end}", "a.cu": '#include "a.cuh"\n'})
    before, after = fix.text("a.cuh").split(code)
    assert before.startswith(f"{top}#ifdef __HIP__") and "diagnostic push" in before
    assert after.split() == [
        "#ifdef",
        "__HIP__",
        "#pragma",
        "clang",
        "diagnostic",
        "pop",
        "#endif",
        *end.split(),
    ]
    assert fix.left() == [] and fix().changes == []
    fix({"a.cu": '#include "a.cuh"\nvoid f(int n) { dim3 block{n}; }\n'}, skipped_rules=["narrowing-braces"])
    assert "narrowing-braces" in fix.left()


def test_narrowing_counts_again_after_the_pragma_is_popped(scan):
    allow = '#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "-Wnarrowing"\n'
    code = f"{allow}void f(int n) {{ dim3 a{{n}}; }}\n#pragma GCC diagnostic pop\nvoid g(int n) {{ dim3 b{{n}}; }}\n"
    assert [site.line for site in scan(code).sites if site.rule == "narrowing-braces"] == [5]


def test_added_lines_follow_the_files_own_numbering(fix):
    fix(f"#line 100\n{LANE}")
    assert "#endif\n#line 103\n  return id;" in fix.text("a.cu")


def test_nothing_is_written_through_a_link(fix, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "project/hip_compat").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(HipestError, match="symbolic link"):
        fix("int main() { cudaDeviceReset(); }")
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("use", "is_edited"),
    [
        ("assert(*y >\n P::Index(1));", False),
        ("REQUIRE(P::Index(1));", False),
        ("ensure(f(P::Index(1)));", False),
        ("UNKNOWN_CHECK(P::Index(1));", False),
        ("assert(*y); *y = TWICE(f(P::Index(1)));", True),
    ],
)
def test_no_edit_changes_a_string_that_a_macro_makes(fix, use, is_edited):
    macros = "#define REQUIRE(x) if (!(x)) fail(#x)\n#define ensure(x) assert(x)\n#define TWICE(x) (2 * x)\n"
    planned = fix(
        f"{macros}struct A {{ using Index = int; }};\ntemplate <class P> __global__ void k(int* y) {{ {use} }}"
    )
    assert [site.fixable for site in planned.before.sites] == [is_edited]
    assert ("typename" in fix.text("a.cu")) == is_edited
    assert fix.left() == ([] if is_edited else ["missing-typename"])


@pytest.mark.parametrize(("source", "left"), [("a.cu", []), ("a.cpp", ["missing-attributes"])])
def test_attributes_are_not_written_where_a_host_compiler_reads_them(fix, source, left):
    ray = "struct Ray { __host__ __device__ float length(); };\ninline float Ray::length() { return 1; }\n"
    fix({"ray.cuh": ray, source: '#include "ray.cuh"\n'})
    assert fix.left() == left


@pytest.mark.parametrize(
    "loop", ["each(i) y[i] = 0;", "for_all(i, 4) { y[i] = 0; }", "again: while (*y) y++;"]
)
def test_an_unroll_that_nvcc_obeys_is_kept(fix, loop):
    macro = "#define each(i) for (int i = 0; i < 4; i++)\n"
    assert fix(f"{macro}__global__ void k(int* y) {{\n#pragma unroll 1\n  {loop}\n}}\n").changes == []


def test_an_unroll_before_a_macro_that_is_no_loop_is_dropped(fix):
    fix("#define real float\n__global__ void k(float* y) {\n#pragma unroll\n  real x = 1;\n  *y = x;\n}\n")
    assert "// #pragma unroll" in fix.text("a.cu")


def test_an_operators_prototype_is_marked_with_its_definition(fix):
    head = "__host__ __device__ float2 operator*(float2 a, float2 b)"
    fix({"a.cuh": f"{head};\n", "a.cu": f'#include "a.cuh"\n{head} {{ return a; }}\n'})
    assert all("HIP_COMPAT_OWN operator*" in fix.text(name) for name in ("a.cuh", "a.cu"))


@pytest.mark.parametrize("alias", ["using V = {};", "typedef {} Inner;\ntypedef Inner V;", "#define V {}"])
def test_an_operator_clashes_through_an_alias_that_a_guard_chooses(fix, alias):
    arms = [alias.format(vector) for vector in ("double3", "float3")]
    fix(
        "#ifdef WIDE\n{}\n#else\n{}\n#endif\n".format(*arms)
        + "__host__ __device__ V operator*(const V& a, V b);\n"
    )
    assert "HIP_COMPAT_OWN operator*" in fix.text("a.cu")
