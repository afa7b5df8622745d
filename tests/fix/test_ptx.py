"""The twins of inline PTX. `tests/runs/ptx.cu` holds what they compute to a real GPU."""

import random
import re

import pytest

from hipest.cpp.ptx import translate
from hipest.extract.cpp.lexer import lex
from hipest.rules.load import load_rules
from recorded import PROGRAMS

LANE = 'asm("mov.u32 %0, %%laneid;" : "=r"(d));'
ADD = 'asm("add.cc.u32 %0, %1, 1;" : "=r"(d) : "r"(a));'
RULES = load_rules()
APPROXIMATIONS = [
    *(
        f"{name}.approx{ftz}.f32 %0, %0"
        for name in ("ex2", "lg2", "rcp", "rsqrt", "sqrt")
        for ftz in ("", ".ftz")
    ),
    *("sin.approx.f32 %0, %0", "tanh.approx.f32 %0, %0", "div.full.f32 %0, %0, %0"),
    *(f"mov.u32 %1, %%{name}" for name in ("clock", "smid", "warpid")),
    "mov.u64 %2, %%globaltimer",
]


def kernel(body):
    return f"__global__ void k(unsigned d, unsigned a, unsigned* p) {{\n  {body}\n}}\n"


def test_every_instruction_is_tried():
    tried = re.findall(r"%?[A-Za-z][\w.:]*", " ".join([PROGRAMS["ptx"].text, *APPROXIMATIONS]))
    names = {re.sub(r"[.:]+", "_", opcode) for opcode in tried}
    assert [
        each.opcode
        for each in RULES.fixes.instruction
        if not any(re.fullmatch(each.opcode, n) for n in names)
    ] == []


def test_approximations_are_translated_only_on_request(fix, run, tool):
    lines = [f'asm volatile("{each};" : "+f"(*f), "+r"(*r), "+l"(*l));' for each in APPROXIMATIONS]
    planned = fix("__global__ void k(float* f, unsigned* r, size_t* l) {\n" + "\n".join(lines) + "\n}\n")
    assert len(planned.on_request) == len(lines) and planned.changes == []
    fix(unsafe=True)
    assert fix.left() == []
    build = ["--offload-arch=gfx942", "--cuda-device-only", "-include", "hip_compat/hip_compat.h"]
    run(tool("hipcc"), *build, "-c", "a.cu", cwd=fix.root)


def test_what_is_not_understood_stays_manual(fix):
    statements = [
        'asm("shfl.sync.bfly.b32 %0, %1, 1, 31, -1;" : "=r"(d) : "r"(a));',
        'asm("ld.shared.u32 %0, [%1];" : "=r"(d) : "r"(a));',
        'asm("atom.cas.b32 %0, [%1], 0, 1;" : "=r"(d) : "l"(p));',
        'asm("again: add.u32 %0, %0, 1; bra again;" : "+r"(d));',
        'asm("add.u32 %0, %1, elsewhere;" : "=r"(d) : "r"(a));',
        'asm("{ add.u32 %0, %1, 1;" : "=r"(d) : "r"(a));',
        'asm(".reg .u32 for_later;");',
        'asm("add.u32 %0, %0, 1;" : "=r"(d));',
        'asm("add.u32 %0, %0, 1;" :: "r"(a));',
        'asm("add.u32 %0, %0, 1;" : "+r"(*p++));',
        'asm("add.u32 %0, %1;" : "=r"(d) : "r"(a));',
        'asm("add.u32 %0, %1, %9;" : "=r"(d) : "r"(a));',
        'asm("add.u32 %0, %1, " STEP ";" : "=r"(d) : "r"(a));',
        'asm("mov.u32 %0, %1;" : "=r"(d) : "n"(__LINE__));',
        'asm("{ .reg .pred q; setp.eq.u32 q, %1, 0; @q mov.u32 %0, 1; }" : "=r"(d) : "r"(a));',
        'asm("{ .reg .u32 t; { .reg .u32 t; mov.u32 t, 1; } mov.u32 %0, t; }" : "=r"(d));',
        'asm("mov.u32 %0, 1;"\n#ifdef MORE\n"add.u32 %0, %0, 1;"\n#endif\n: "=r"(d));',
    ]
    planned = fix(kernel("\n  ".join(statements)), unsafe=True)
    assert [(site.rule, site.cures) for site in planned.before.sites] == [("inline-ptx", ())] * len(
        statements
    )


def test_a_carry_chain_is_translated_whole_or_not_at_all(fix):
    fix(kernel(f'{ADD}\n  asm("addc.u32 %0, %1, elsewhere;" : "=r"(d) : "r"(a));\n  {LANE}'))
    assert fix.left() == ["inline-ptx"] * 2 and "hip_ptx" not in fix.text("a.cu")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "void f() { if (a) @ else g(); }\n",
            "void f() { if (a)\n#ifdef __HIP__\n $\n#else\n @\n#endif\n#line 1\n else g(); }\n",
        ),
        (
            "void f() {\n  @\n  @  // why\n}\n",
            "void f() {\n#ifdef __HIP__\n  $\n  $  // why\n#else\n  @\n  @  // why\n#endif\n#line 4\n}\n",
        ),
        (
            "#define A(d) \\\n  @ @\nint x;\n",
            "#ifdef __HIP__\n#define A(d) \\\n  $ $\n#else\n#define A(d) \\\n  @ @\n#endif\n#line 3\nint x;\n",
        ),
        ("#define A(d) @", "#ifdef __HIP__\n#define A(d) $\n#else\n#define A(d) @\n#endif\n#line 1\n"),
        (
            "#if X\nvoid f() { @ }\n#endif\nint x;\n",
            "#if X\nvoid f() {\n#ifdef __HIP__\n $\n#else\n @\n#endif\n#line 2\n }\n#endif\n#line 4\nint x;\n",
        ),
    ],
)
def test_the_twin_stands_under_a_guard(fix, before, after):
    fix(before.replace("@", LANE))
    assert fix.text("a.cu") == after.replace("@", LANE).replace("$", "(d) = __lane_id() & 31;")
    assert fix.left() == [] and fix().changes == []


def test_the_header_has_only_the_instructions_in_use_and_grows(fix):
    fix(kernel('asm("brev.b32 %0, %1;" : "=r"(d) : "r"(a));'))
    assert re.findall(r"^HIP_PTX\((\w+)", fix.text(), re.M) == ["brev_b32"] and "carry" not in fix.text()
    fix({"b.cu": kernel(ADD)})
    assert sorted(re.findall(r"^HIP_PTX\((\w+)", fix.text(), re.M)) == ["add_cc_u32", "brev_b32"]
    assert fix.text().index("[ptx-carry]") < fix.text().index("[ptx-instructions]")
    assert [file.path for file in fix.rescan().files] == ["a.cu", "b.cu"] and fix.left() == []


def test_a_users_replacement_goes_first(fix, tmp_path_factory):
    rules = tmp_path_factory.mktemp("rules") / "own.toml"
    rules.write_text(
        '[[rule]]\nid = "inline-ptx"\n[[rule.replacement]]\nnames = ["brev.b32"]\ncode = "d = flip(a)"\nexact = true\n'
    )
    fix(kernel('asm("brev.b32 %0, %1;" : "=r"(p[0]) : "r"(a + 1));'), {"rules": (rules,)})
    assert "(p[0]) = flip((a+1));" in fix.text("a.cu")


def test_nvcc_gives_the_same_ptx(fix, write, run, tool):
    def ptx(root):
        run(tool("nvcc"), "-ptx", "-arch=sm_90", "-w", "a.cu", cwd=root)
        return (root / "a.ptx").read_bytes()

    before = ptx(write({"a.cu": PROGRAMS["ptx"].text}))
    fix()
    assert "hip_ptx_" in fix.text("a.cu") and ptx(fix.root) == before


def test_damaged_statements_are_translated_or_left():
    tokens = [lex(text).text for text in re.findall(r"asm(?: volatile)?\((.*?)\);", PROGRAMS["ptx"].text)]
    chance, outcomes = random.Random(1), set()
    for _ in range(3000):
        text = " ".join(chance.choice(tokens[-40:]))
        at = chance.randrange(len(text))
        damaged = text[:at] + chance.choice(["", *'{}[](),:;%@!.<"_9 ']) + text[at + chance.randrange(6) :]
        outcomes.add(translate(lex(damaged).text, RULES.fixes, RULES.rules["inline-ptx"]) is None)
    assert outcomes == {True, False}
