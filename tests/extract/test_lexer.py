import pytest
from clang import cindex

from hipest.extract.cpp.lexer import lex

CODE = 'int n = 0x1f; // note\nk<<<1, 2>>>("a\\"b", R"x(\n)x", \'c\');\n/* two\nlines */ a->b::c;\n'


def test_the_bulk_read_agrees_with_libclangs_token_objects():
    """The bulk read relies on the layout of CXToken."""
    unit = cindex.Index.create().parse("a.cpp", ["-std=c++17"], [("a.cpp", CODE)])
    tokens = list(unit.get_tokens(extent=unit.get_extent("a.cpp", (0, len(CODE)))))
    lexed = lex(CODE)
    pairs = {kind: [] for kind in (True, False)}
    for token in tokens:
        pairs[token.kind == cindex.TokenKind.COMMENT].append((token.location.offset, token.spelling))
    assert list(zip(lexed.start, lexed.text, strict=True)) == pairs[False]
    assert lexed.comments == pairs[True]


def test_offsets_count_characters():
    lexed = lex("/* größe 表 */ x")
    assert (lexed.text, list(lexed.start)) == (["x"], [14])


def test_stray_directives_do_not_reach_the_preprocessor():
    assert lex('#endif\n#include "/dev/zero"\n').text == ["#", "endif", "#", "include", '"/dev/zero"']


def test_tables_of_numbers_are_passed_over():
    lexed = lex("int t[] = {" + "0x12, -1.5e-3f,\n" * 1000 + "}; cudaFree(p);")
    assert len(lexed.text) < 20
    assert "cudaFree" in lexed.text


@pytest.mark.parametrize("unclosed", ["/* a", 'R"x( a', '"a', "// a \\"])
def test_a_text_is_lexed_alike_whatever_was_lexed_before(unclosed):
    expected = lex(f"int a; {unclosed}"), lex(CODE)
    lex('*/ )x" " \n stale ' * 500)
    assert (lex(f"int a; {unclosed}"), lex(CODE)) == expected
    assert expected[0].text[:3] == ["int", "a", ";"] and len(expected[0].text) <= 4


@pytest.mark.parametrize("size", [0, 2**20])
def test_texts_of_any_size(size):
    lexed = lex(" " * size + "x")
    assert (lexed.text, list(lexed.start)) == (["x"], [size])
