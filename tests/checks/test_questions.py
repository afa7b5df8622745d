"""What checks can ask of the code: types, values and declarations."""

import random
import re
from pathlib import Path

import pytest
from msgspec.structs import astuple

from hipest.checks.check import CHECKS
from hipest.checks.hazards import require_rules
from hipest.cpp.program import Program
from hipest.cpp.semantics.meaning import type_of
from hipest.cpp.semantics.spaces import space_at
from hipest.cpp.semantics.values import value_of
from hipest.errors import HipestError
from hipest.extract.cpp.file import extract
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.model.project import Project, State, Unit
from hipest.resolve.includes import linked_sources, visibility
from hipest.rules.load import load_rules

RULES = load_rules()
VOCABULARY = Vocabulary(RULES)
HEADER = """
#define REAL double
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define JOIN(a, b) a##b
#define SELF SELF
#define AS(T, ...) static_cast<T>(__VA_ARGS__)
typedef unsigned long long u64, *u64_pointer;
enum Side { left = 3, right, far = right << 1 };
namespace a::b { constexpr int depth = 7; struct Point { float x; short y[4]; }; }
template <class T, int N = 2> struct Box { T* items; static const int size = 5; T get() const; using Item = T; };
struct Base { long inherited; };
struct Derived : public Base { union { int whole; char bytes[4]; }; };
template <class T> T same(T value) { return value; }
inline auto deduced() { return 1.5f; }
constexpr int lanes() { return 32; }
int shadowed = 1;
"""
BEFORE = """
void f(REAL r, u64_pointer p, Box<Box<short>> box, const Derived& d, int given = 4) {
  a::b::Point point; int fixed = 6, changed = 2; changed += 1; size_t n; auto copy = point.y; dim3 block(8, 4);
  { float shadowed; }
  for (char shadowed = 0;;) {}
  auto body = [&](unsigned char inner) {
"""


def file_of(*texts):
    """The last text, which includes the others."""
    files = {f"{number}.cu": extract(text, VOCABULARY) for number, text in enumerate(texts)}
    units = tuple(
        Unit(
            *astuple(source), states=(State.ON, *[State.MAYBE] * (len(source.facts.branches) - 1)), macros={}
        )
        for source in linked_sources(files, {}, (), RULES)[0]
    )
    seen = visibility(len(units), [(len(units) - 1, number) for number in range(len(units) - 1)])
    return Program(Project(RULES, units, {}, seen, seen, seen)).file(len(units) - 1)


def asked(expression):
    (call,) = file_of(HEADER, BEFORE + f"ask({expression}); }}; }}").calls(frozenset(["ask"]))
    return call.arguments[0]


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("r", "double"),
        ("fixed + *p", "unsigned long long"),
        ("1 + p", "unsigned long long*"),
        ("box.items[0].items", "short*"),
        ("box.get().get()", "short"),
        ("Box<float>::Item(1)", "float"),
        ("d.inherited", "long"),
        ("d.bytes[1] + inner", "int"),
        ("copy", "short*"),
        ("point.x * 2", "float"),
        ("shadowed", "int"),
        ("n - fixed", "unsigned long"),
        ("threadIdx.x + fixed", "unsigned"),
        ("MAX(r, 1)", "double"),
        ("AS(short, r)", "short"),
        ("same(r)", "double"),
        ("deduced()", "float"),
        ("0xffffffff", "unsigned"),
        ("4294967295", "long"),
        ("(fixed) * (r)", "double"),
        ("fixed < 2 && changed > (3)", "bool"),
        ("unseen + 1", ""),
        ("point.missing", ""),
        ("SELF", ""),
    ],
)
def test_types(expression, name):
    found = type_of(asked(expression))
    assert found.name + "*" * found.pointers == name


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("fixed * 2 + 1", 13),
        ("far", 8),
        ("a::b::depth", 7),
        ("Box<int>::size", 5),
        ("MAX(MAX(1, 9), 3)", 9),
        ("JOIN(1, 6)", 16),
        ("~0u", 2**32 - 1),
        ("(unsigned char)-1", 255),
        ("sizeof(a::b::Point) + sizeof(float4)", 28),
        ("lanes() / 2", 16),
        ("block.x * block.y * block.z", 32),
        ("changed", None),
        ("given", None),
        ("1 / 0", None),
    ],
)
def test_values(expression, value):
    assert value_of(asked(expression)) == value


def test_an_undecided_branch_leaves_a_value_unknown():
    text = "#if A\n#define N 1\n#define M 3\n#else\n#define N 2\n#define M 3\n#endif\nint x = ask(N, M);"
    (call,) = file_of(text).calls(frozenset(["ask"]))
    assert [value_of(each) for each in call.arguments] == [None, 3]


@pytest.mark.parametrize(
    ("code", "space"),
    [
        ("void f() { ask(); }", "host"),
        ("template <int BLOCK> T f() { ask(); }", "host"),
        ("static const char* __device__ f() { ask(); }", "device"),
        ("GPU [[nodiscard]] int f() { ask(); }", "device"),
        ("GPU ::std::size_t f() { ask(); }", "device"),
        ("struct S { __host__ GPU S() : n(ask()) {} int n; };", "both"),
        ("absent void f() { ask(); }", "unknown"),
        ("void f() { run([=] GPU(int n) -> REAL { ask(); }); }", "device"),
        ("template <class T> GPU int f(T t) requires requires(T u) { u.x; } { ask(); }", "device"),
        ("GPU\n#if A\nvoid f(int) {}\n#else\nvoid f(long) { ask(); }\n#endif", "device"),
        (
            "#if A\nGPU void f(int)\n#else\ntemplate <int a, int b> GPU void f(long)\n#endif\n{ ask(); }",
            "device",
        ),
        ("__device__ int (&f(int a))[3] { ask(); }", "device"),
        ("#ifndef ON_GPU\n#define __device__\n#endif\n__device__ void f() { ask(); }", "device"),
        ("END_SPACE BEGIN_SPACE namespace a { int n, m; GPU void f() { ask(); } }", "device"),
        ("int n = ask();", None),
    ],
)
def test_host_or_device(code, space):
    (call,) = file_of("#define GPU __device__\n", code).calls(frozenset(["ask"]))
    assert space_at(call) == space


def test_damaged_code_breaks_no_check():
    cases = [path.read_text() for path in sorted(Path(__file__).parents[1].glob("cases/*/case.cu"))]
    split, chance = re.compile(r"\w+|\s+|.").findall, random.Random(1)
    tokens, found = sorted({token for code in (*cases, HEADER) for token in split(code)}), 0
    for _ in range(300):
        words = split(HEADER + chance.choice(cases))
        for _ in range(chance.randint(1, 12)):
            at = chance.randrange(len(words) + 1)
            words[at : at + chance.choice([0, 1, 1, 9])] = [chance.choice(tokens)]
        file = file_of("".join(words))
        found += sum(1 for detect in CHECKS for _ in detect(file))
        for node in file.root.walk():
            assert node.first <= node.stop and type_of(node) is not None
    assert found


def test_a_check_without_its_rule_fails_at_load(monkeypatch):
    monkeypatch.delitem(RULES.rules, "spin-lock")
    with pytest.raises(HipestError, match="spin_locks needs the rule spin-lock"):
        require_rules(RULES)


def test_a_check_that_fails_marks_its_file_and_spares_the_others(scan, monkeypatch):
    monkeypatch.setitem(CHECKS, lambda file: [1 / 0], ())
    result = scan("void f() { k<<<1, 1>>>(); }")
    assert [site.rule for site in result.sites] == ["launch"]
    assert "ZeroDivisionError" in result.skipped[0].reason


@pytest.mark.parametrize("attribute", ["alignas(64)", "__align__(64)", "__attribute__((packed))", ""])
def test_a_name_after_a_class_body_is_the_projects_own(scan, attribute):
    assert not scan(
        f"typedef struct {attribute} {{ char bytes[64]; }} cudaOwnDesc;\ncudaOwnDesc one;\n"
    ).sites


def test_a_variable_that_is_asked_into_again_holds_the_new_answer(scan):
    result = scan("""
        int f(int value) {
          cudaDeviceGetAttribute(&value, cudaDevAttrComputeCapabilityMajor, 0);
          if (value < 8) return 0;
          cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0);
          return value < 9;
        }""")
    assert [site.line for site in result.sites if site.rule.startswith("capability")] == [3]


@pytest.mark.parametrize(("other", "count"), [("", 1), ("List(std::initializer_list<float> all);", 0)])
def test_braces_prefer_a_constructor_for_lists(scan, other, count):
    result = scan(f"struct List {{ List(int n, float each); {other} }};\nList list{{0.5f, 1.f}};\n")
    assert [site.rule for site in result.sites].count("narrowing-braces") == count


@pytest.mark.parametrize(
    "code",
    [
        "template <class T> __host__ __device__ int f(const T& t) { return 1; }\ntemplate <class T> void f(const T&&) = delete;",
        "template <class T> __device__ void end(Pair<T>& pair) { pair.~Pair<T>(); }",
        "__device__ bool operator==(A, A) { std::unreachable(); }",
    ],
    ids=["deleted overload", "destructor", "unreachable"],
)
def test_code_that_clang_takes_is_no_site(scan, code):
    assert not [site.rule for site in scan(code).sites if site.verdict == "manual"]
