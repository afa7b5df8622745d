import pytest

GUARDED = "#include <cuda.h>\n#ifdef __cuda_cuda_h__\nbool is_fatal(CUresult result);\n#endif\n"


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("review", ("review", "unused-guarded-code")),
        ("same", ("manual", "vanishing-code")),
        ("manual", ("manual", "unused-guarded-code")),
    ],
)
def test_a_team_can_overrule_a_rule_that_softens_others(scan, tmp_path, verdict, expected):
    own = tmp_path / "own.toml"
    own.write_text(f'[[rule]]\nid = "unused-guarded-code"\nverdict = "{verdict}"\nbreaks = "build"\n')
    sites = scan(GUARDED, rules=[str(own)]).sites
    assert [(site.verdict, site.rule) for site in sites if site.line == 2] == [expected]


def test_an_override_keeps_what_else_the_shipped_rule_says(scan, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text('[[rule]]\nid = "launch"\nreason = "Ours."\n')
    code = "__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); }\n"
    assert [site.rule for site in scan(code, rules=[str(own)], route="pytorch").sites] == ["pytorch-launch"]
    ported = scan("#include <hip/hip_runtime.h>\n" + code, rules=[str(own)])
    assert [site.rule for site in ported.sites] == ["hip-launch"]


def test_a_team_can_soften_a_check_by_a_rule_for_a_name(scan, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text(
        '[[rule]]\nid = "ours"\ntitle = "T"\nverdict = "review"\nreason = "R"\nsource = "S"\n'
        'names = ["__ballot_sync"]\nsoftens = ["*"]\n'
    )
    code = "__global__ void k(unsigned* y) { *y = __ballot_sync(0xffffffff, *y); }"
    assert [site.verdict for site in scan(code).sites] == ["manual"]
    assert [(site.verdict, site.rule) for site in scan(code, rules=[str(own)]).sites] == [("review", "ours")]
