import re
from pathlib import Path

import pytest

from hipest import HipestError
from hipest.classify.judge import Judge
from hipest.model.place import Subject
from hipest.render import catalogue, json
from hipest.rules.load import load_rules
from hipest.util import bundled

RULES = load_rules()
DOCS = Path(__file__).parents[2] / "docs"


def test_every_rule_names_a_source_and_a_known_library():
    assert all(rule.source for rule in RULES.data.rule)
    assert all(library.source and library.fix for library in RULES.data.library)
    assert {rule.library for rule in RULES.data.rule} - {None} <= set(RULES.libraries.by_name)


def test_rule_ids_are_unique_and_releases_are_known():
    ids = [
        i
        for path in bundled.RULES.glob("*/*.toml")
        for i in re.findall(r'(?m)^\[\[rule]]\nid = "(.*)"', path.read_text())
    ]
    assert len(ids) == len(set(ids)) == len(RULES.rules)
    assert {r for rule in RULES.data.rule for r in (rule.since, rule.cured_in) if r} <= set(RULES.releases)


def test_every_manual_name_has_a_fix_and_says_what_breaks():
    judge = Judge(RULES, RULES.target(None), RULES.release(None))
    for name in (*RULES.names, *RULES.rule_names()):
        ruling = judge.rule_on(Subject("name", name, called=True, on_device=True))
        if ruling.rule.verdict == "manual":
            assert ruling.fix(name) and ruling.rule.breaks, name


def test_the_tables_are_whole():
    assert len(RULES.names) > 8_800
    assert sum(row.experimental for row in RULES.names.values()) == 182
    assert len(RULES.data.library) >= 80


def test_generated_docs_are_current():
    assert (DOCS / "rules.md").read_text(encoding="utf-8") == catalogue.render(RULES), (
        "run: hipest rules list"
    )
    assert (DOCS / "result.schema.json").read_text(encoding="utf-8") == json.schema(), "run: hipest schema"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[rule]]\nid = "x"', "missing required field"),
        ('[[rule]]\nid = "device-trap"\nnmes = []', "unknown field `nmes`"),
        ('[[rule]]\nid = "device-trap"\npatterns = ["("]', "device-trap"),
        ('[[rule]]\nid = "device-trap"\nwhen = { colour = [1] }', "colour"),
        ('[[rule]]\nid = "launch"\nverdict = "manual"', "breaks"),
        ('[rule]\nid = "x"', r"\[\[rule\]\]"),
        ("surprise = 1", "surprise"),
        ("= 1", "not valid TOML"),
    ],
)
def test_bad_rule_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(HipestError, match=message):
        load_rules([tmp_path / "bad.toml"])


def test_an_imported_hipify_replaces_the_tables_and_the_default_release(write, scan):
    folder = write(
        {
            "hipify/names.csv": "name,hip,twin,library,since,experimental\ncudaNovel,hipNovel,,CUDA Runtime,11.0,\n",
            "hipify/origin.toml": '[hipify]\nrelease = "11.0"\nsource = "a later HIPIFY"',
        }
    )
    result = scan("void f() { cudaNovel(); }", rules=[folder])
    assert (result.yardstick.rocm, result.sites[0].hip) == ("11.0", "hipNovel")
