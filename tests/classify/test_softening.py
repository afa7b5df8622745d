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
