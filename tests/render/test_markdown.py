import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from hipest.model import Advisory, Skipped
from hipest.plan.items import itemised
from hipest.render import markdown
from hipest.tracking.compare import compare

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LOAD = "__device__ float f(float *p) { return __ldcs(p); }\n"
NASTY = "a|b ``` <img src=x> </details> **c** [d](e) @team #12 &amp; ~~f~~ \\"
MARKUP = st.lists(st.sampled_from([*"`*_<>|[]()~&!$#@\\: a1", "<b>", "://", "&lt;"]), max_size=12).map(
    "".join
)


def page(text):
    return BeautifulSoup(PARSER.render(text), "html.parser")


def test_changes_come_first(scan):
    new = scan({"a.cu": "int x;", "b.cu": LOAD})
    html = page(markdown.render(replace(new, changes=compare(scan("#include <cudnn.h>"), new))))
    assert [heading.text for heading in html.select("h3")][:4] == [
        "New manual sites (1)",
        "Resolved manual sites (1)",
        "Libraries no longer used (1)",
        "Largest causes in the first port (1)",
    ]
    assert "__ldcs at b.cu:1" in html.li.text
    assert [cell.text for cell in html.select("table")[1].select("tbody tr")[1].select("td")] == [
        "Manual sites",
        "1",
        "25 min",
        "25 min",
    ]


def test_users_text_stays_text(scan):
    new = scan(LOAD)
    advisory = Advisory(
        rule="r", file=NASTY, line=1, message=NASTY, fix="f", title="t", source="", needs_edit=True
    )
    site = replace(new.sites[0], file=NASTY, snippet=NASTY + "\n# x")
    new = replace(new, project=NASTY, sites=(site,), advisories=(advisory,), skipped=(Skipped("z", NASTY),))
    new = replace(new, setup_items=itemised(new).setup_items)
    html = page(markdown.render(replace(new, changes=compare(scan("int x;"), new))))
    assert not html.select("img, a, s, em, h1")
    assert html.text.count(NASTY) == 10
    assert {text.parent.name for text in html.find_all(string=True) if "@team" in text or "#12" in text} == {
        "code"
    }


@settings(deadline=None)
@given(MARKUP)
def test_no_text_becomes_markup(text):
    def letters(words):
        return words.replace("`", "").replace(" ", "").strip()

    prose, code = page(f"x {markdown.prose(text)} x"), page(f"x {markdown.code(text)} x")
    assert {tag.name for tag in prose.find_all()} <= {"p", "code"}
    assert letters(prose.text) == f"x{letters(text)}x"
    assert code.code.text.strip() == text.strip()


@pytest.mark.parametrize("padding", ["", "語" * 5000], ids=["short", "long"])
def test_a_huge_change_fits_a_comment_and_says_what_is_cut(scan, padding):
    new = scan(LOAD)
    sites = (
        replace(new.sites[0], file=f"{n}{padding}.cu", snippet=padding, fix=f"{n}{padding}")
        for n in range(500)
    )
    new = replace(new, sites=tuple(sites))
    text = markdown.render(replace(new, changes=compare(scan("int x;"), new)))
    assert len(text.encode()) <= 60_000
    assert f"and {500 - text.count('.cu:1' if not padding else '- Fix:') + 1 + (not padding)} more" in text
    assert "New manual sites (500)" in text and text.rstrip().endswith("</details>")


def test_an_incomplete_scan_says_so_at_the_top(scan):
    text = markdown.render(scan({"a.cu": LOAD, "b.cu": b"\0\1\2\0\0"}))
    assert text.index("incomplete") < text.index("### The whole project") < text.index("`b.cu`")
