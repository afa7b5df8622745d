"""The shipped examples, and the command that runs them."""

import re

import pytest

from compiler import is_for_hipcc
from hipest.render import catalogue
from hipest.rules.examples import cases, entries, id_of
from hipest.rules.load import load_rules
from hipest.rules.schema import Example, Rule

RULES = load_rules()
# `hipest verify` raises it from a compiler's output, so no scan can.
NOT_FROM_A_SCAN = {"compile-error"}
COSTLY = [
    entry
    for entry in entries(RULES)
    if getattr(entry, "verdict", "manual") in ("manual", "review") and id_of(entry) not in NOT_FROM_A_SCAN
]
OWN_RULE = """
[[rule]]
id = "raw-allocation"
title = "Allocation outside the pool"
verdict = "manual"
breaks = "results"
names = ["cudaMallocPitch"]
reason = "{symbol} bypasses the pool."
source = "Our design note"
"""
CALL = '"void f() { cudaMallocPitch(0, 0, 1, 1); }"'


@pytest.fixture
def run(cli, tmp_path):
    def run(toml, *ids):
        (tmp_path / "own.toml").write_text(toml)
        return cli("rules", "test", "--rules", tmp_path / "own.toml", *ids)

    return run


def test_every_shipped_example_passes(cli):
    done = cli("rules", "test")
    assert done.exit_code == 0, done.output
    total = sum(len(list(cases(entry))) for entry in entries(RULES))
    assert done.output.startswith(f"{total:,} examples of ")


def test_every_rule_that_costs_or_warns_has_bad_and_good_examples():
    assert [id_of(entry) for entry in COSTLY if not (entry.bad and entry.good)] == []


def test_a_claim_that_hipcc_does_not_check_says_what_it_rests_on():
    def is_checked(entry):
        breaks = isinstance(entry, Rule) and entry.breaks == "build"
        newest = RULES.releases.index("7.2")
        in_force = breaks and all(
            release is None or (RULES.releases.index(release) > newest) == later
            for release, later in ((entry.cured_in, True), (entry.since, False))
        )
        return in_force and any(case.role == "bad" and is_for_hipcc(case) for case in cases(entry))

    claims = [entry for entry in COSTLY if entry not in RULES.ecosystem.package]  # their `source` says it
    assert [id_of(entry) for entry in claims if not (entry.rests_on or is_checked(entry))] == []


def test_a_replacement_has_an_example_and_its_code_is_what_gets_compiled():
    for rule in RULES.data.rule:
        for replacement in rule.replacement:
            assert replacement.bad and replacement.text(), replacement.names
            assert not replacement.code or replacement.code in Example.of(replacement.fixed[0]).code


def test_no_fix_or_fixed_code_holds_withdrawn_advice():
    """Each of these compiles, and then traps, hangs or gives wrong results."""
    harmful = r"~0ull|-ffast-math|endpgm|\(char4\)|__saturatef|__lanemask_lt|__bitextract_u32"
    for entry in entries(RULES):
        for case in cases(entry):
            assert case.role != "fixed" or not re.search(harmful, case.listing), case.label


def test_a_new_rule_of_each_kind_is_one_entry(run, tmp_path):
    rule = '[[rule]]\nid = "{}"\ntitle = "T"\nverdict = "manual"\nbreaks = "build"\nreason = "R"\n'
    advice = '[[advice]]\nid = "{}"\ntitle = "T"\nmessage = "M"\nfix = "F"\n'
    kinds = [
        (rule, 'names = ["acme_go"]', "void f() { acme_go(); }", "void f() { acme_gone(); }"),
        (rule, "patterns = ['acme_v\\d']", "int n = acme_v2;", "int n = acme_vx;"),
        (rule, 'headers = ["acme/"]', "#include <acme/a.h>", "#include <acme.h>"),
        (rule, "strings = ['^acme:']", 'auto s = "acme:0";', 'auto s = "no acme:";'),
        (
            rule,
            'definitions = ["pack(int)"]',
            "__device__ void pack(int n) {}",
            "__device__ void pack(float x) {}",
        ),
        (rule, 'names = ["mix"]\nargument = { index = 1 }', "int f() { mix(1, 2); }", "int f() { mix(1); }"),
        (rule, 'names = ["Acme"]\nusage = { before = "struct" }', "struct Acme* a;", "Acme* a;"),
        (advice, 'kinds = ["make"]\npatterns = ["acmecc"]', "CC = acmecc", "CC = gcc"),
        (advice.replace("advice", "trap"), "names = ['acme\\.fit']", "import acme\nacme.fit()", "fit()"),
        ('[[package]]\nname = "{}"\nrelation = "none"\n', 'distributions = ["acme"]', "acme", "acmes"),
    ]
    toml = "".join(
        f"{start.format(f'new{n}')}{matches}\nsource = 'S'\nbad = ['''{bad}''']\ngood = ['''{good}''']\n"
        for n, (start, matches, bad, good) in enumerate(kinds)
    )
    done = run(toml, *(f"new{n}" for n in range(9)), "package-new9")
    assert done.output == "20 examples of 10 rules: 0 failed\n", done.output
    listed = catalogue.render(load_rules([tmp_path / "own.toml"]))
    assert all(bad.splitlines()[-1] in listed for _, _, bad, _ in kinds)


def test_each_kind_of_failure_is_named_and_exits_with_1(run):
    examples = f"""
bad = ["int x;", {{ code = {CALL}, target = "h100" }}]
good = [{CALL}, {{ file = "notes.rst", code = "x" }}]
fixed = ["__global__ void k() {{ __trap(); }}"]
"""
    done = run(OWN_RULE + examples, "raw-allocation")
    assert done.exit_code == 1
    for line in (
        "raw-allocation, bad example 1: the rule does not match; the scan found nothing (gfx942, ROCm 7.2)",
        "bad example 2: unknown target 'h100'",
        "good example 1: the rule matches on line 1",
        "good example 2: a scan reads no file named notes.rst",
        "fixed example 1: line 1 is still manual, by device-trap",
        "5 examples of 1 rule: 5 failed",
    ):
        assert line in done.output


def test_a_users_rule_needs_no_examples_and_may_take_over_a_shipped_one(run):
    done = run(OWN_RULE, "raw-allocation", "texture-creation")  # whose fixed code calls cudaMallocPitch
    assert done.exit_code == 0
    assert "raw-allocation has no examples" in done.output


def test_an_override_that_breaks_a_shipped_rule_fails(run):
    toml = '[[rule]]\nid = "nanosleep"\nnames = ["__nap"]\n[[trap]]\nid = "torch-compile"\nwords = ["x"]'
    done = run(toml, "nanosleep", "torch-compile")
    assert done.exit_code == 1
    assert "nanosleep, bad example 1" in done.output and "torch-compile, bad example 1" in done.output


def test_an_unknown_id_is_bad_usage(cli):
    done = cli("rules", "test", "nanoslep")
    assert done.exit_code == 2 and "nanoslep" in done.output


def test_ptx_has_its_own_fix_only_where_it_is_one_instruction(scan):
    kernel = '__global__ void k(float a) {{ asm("{}" : "+f"(a)); }}'
    one, two = "ex2.approx.f32 %0, %0;", "ex2.approx.f32 %0, %0; neg.f32 %0, %0;"
    fixes = [site.fix for site in scan(kernel.format(one) + kernel.format(two)).sites]
    assert ["exp2f" in fix for fix in fixes] == [True, False]


def test_a_users_fix_is_not_hidden_by_the_shipped_replacements(tmp_path):
    (tmp_path / "own.toml").write_text('[[rule]]\nid = "inline-ptx"\nfix = "Ask the kernel team."')
    assert RULES.rules["inline-ptx"].replacement_for("asm mov.u32 %laneid")
    assert not load_rules([tmp_path / "own.toml"]).rules["inline-ptx"].replacement_for("asm mov.u32 %laneid")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("ex2.approx", "d = exp2f(a)"),
        ("%laneid", "d = __lane_id() & 31"),
        ("mma.sync", "matrix-ptx"),
        ("__ldcg", "Fixed:    __global__ void k(float* y, const float* x) {\n          #ifdef __HIP__\n"),
        ("spin-lock", "Rests on: hipcc"),
        ("nvcc-flags", "Bad:      --- Makefile"),
        ("cupy", "Good:     numpy"),
    ],
)
def test_explain_shows_examples(cli, name, shown):
    assert shown in cli("explain", name).output


def test_explain_suggests_a_name_once(cli):
    assert cli("explain", "h2tanh_aprox").output.count("h2tanh_approx") == 1


def test_cudas_data_types_do_not_bring_in_cublaslt(scan):
    result = scan("#include <cublas_v2.h>\ncudaDataType_t type = CUDA_R_32F;")
    assert [library.name for library in result.libraries] == ["cuBLAS", "CUDA Runtime"]


def test_nvbench_is_no_missing_library(scan):
    result = scan("#include <nvbench/nvbench.cuh>\nvoid f(nvbench::state& s);\nNVBENCH_BENCH(f);")
    assert [library.counterpart for library in result.libraries] == ["hipBench"]
    assert result.summary.minutes == 0
