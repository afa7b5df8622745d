"""What is picked from the tokens, to spare the parser, is all that parsing everything would find."""

from pathlib import Path

import pytest
from msgspec.structs import astuple

from hipest.cpp.outline import function_names, functions_at
from hipest.cpp.program import Program
from hipest.cpp.syntax.nodes import Block, ClassDecl, FunctionDecl
from hipest.extract.cpp.file import extract
from hipest.extract.cpp.vocabulary import Vocabulary
from hipest.model.project import Project, State, Unit
from hipest.resolve.includes import linked_sources, visibility
from hipest.rules.examples import cases
from hipest.rules.load import load_rules
from marks import check

RULES = load_rules()
FORMS = """
namespace a { enum { One, Two = 2 }; enum class E { Three }; struct { int inner; } unnamed; }
extern "C" { typedef struct S { int field; } S; int (*pointer)(int), array[2], *later; }
template <class T> struct Box final : Base<T> {
  Box(); ~Box(); explicit Box(int) : Base<T>{1}, field(2) {}
 private:
  Box(Box&&) = delete;
  bool operator<(const Box&) const; T operator()(int) { return {}; } operator bool() const;
  static constexpr int kSize = f(1), kMore{2}; int bits : 3; using Item = T;
  union { int left; float right; };
};
template <> __device__ auto widen<short>(short x) -> int { int y = x, z(y); { int hidden; } return z; }
template <class T> Box<T>::~Box() {}
__global__ void __launch_bounds__(256) kernel(int* p) { __shared__ int tile[32] __attribute__((aligned(8))); }
"""


@pytest.fixture(scope="module")
def files():
    examples = [
        case.example.code for rule in RULES.data.rule for case in cases(rule) if not case.example.file
    ]
    sources = sorted((Path(__file__).parents[1] / "cases").rglob("*.cu"))
    texts = [FORMS, *filter(None, examples), *(path.read_text(errors="replace") for path in sources)]
    vocabulary = Vocabulary(RULES)
    facts = {f"{number:04}.cu": extract(text, vocabulary) for number, text in enumerate(texts)}
    units = tuple(
        Unit(*astuple(source), states=(State.ON,) * len(source.facts.branches), macros={})
        for source in linked_sources(facts, {}, (), RULES)[0]
    )
    seen = visibility(len(units), [])
    return list(map(Program(Project(RULES, units, {}, seen, seen, seen)).file, range(len(units))))


def test_a_block_finds_by_name_all_that_it_declares(files):
    count = 0
    for block in (node for file in files for node in file.root.walk() if isinstance(node, Block)):
        for name in {each.plain_name for each in block.declarations}:
            assert block.declared(name) == [each for each in block.declarations if each.plain_name == name]
            count += 1
    assert count > 2000 and not files[0].root.declared("hidden") and not files[0].root.declared("Three")


def outer_functions(block):
    for each in block.declarations:
        if isinstance(each, FunctionDecl):
            yield each
        elif isinstance(each, ClassDecl) and each.body:
            yield from outer_functions(each.body)


def test_the_name_of_every_function_is_picked(files):
    count = 0
    for file in files:
        picked = {each for places in function_names(file).values() for each in functions_at(file, places)}
        assert [each.name for each in outer_functions(file.root) if each not in picked] == []
        count += len(picked)
    assert count > 1000


def test_unusual_spellings_pass_the_filters_on_tokens(scan):
    source = """
        struct Base {};
        struct Ray : Base { using Base::operator=; __host__ __device__ float length(); };
        float Ray::length() { return 1; } // expect: missing-attributes
        template <class T> struct Same { using Type = typename T; }; // expect: stray-typename
        struct Plan { struct __align__(16) Tile { int a; }; typedef struct { int a; } Cell; typedef int Row[4]; };
        template <class P> __global__ void k(int* y) {
          y[0] = sizeof(P::Tile); // expect: missing-typename
          y[1] = sizeof(P::Cell); // expect: missing-typename
          y[2] = sizeof(P::Row); // expect: missing-typename
          P::Index (*rows)[4] = 0; // expect: missing-typename
        }
        void help();
        typedef void (*Run)();
        extern const Run run __attribute__((used)) = help; // expect: host-function-table
        void show(cudaDeviceProp& p, Stream& out) { if ((out << p.major) >= 8) {} } // expect: auto
        bool is_new(cudaDeviceProp& p) { return (p.major << 4) >= 0x80; } // expect: capability-test
    """
    check(scan, {"k.cu": source})
