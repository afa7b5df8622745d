import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hipest.util import searches

PATTERNS = st.recursive(
    st.sampled_from(["a", "B", "ab", "k", "[ab]", "[^a]", "(?<!a)", ".", "", r"\b", "^", "é"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{}{}", "(?:{}|{})", "({})?{}", "({})+{}", "(?:{})*{}", "(?i:{}){}", "(?!{}){}", "(?={}){}"]
        ),
        inner,
        inner,
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(PATTERNS, st.text("abAB \u212aéÉ", max_size=6))
def test_it_finds_what_re_finds(pattern, text):
    spans = [match.span() for match in searches.finditer(pattern, text)]
    assert spans == [match.span() for match in re.finditer(pattern, text)]
    assert bool(searches.search(pattern, text)) == bool(spans)


@pytest.mark.parametrize(
    ("pattern", "text", "tried"),
    [
        (r"(?i)\bHIPCC\b|rocm_\w+", "nvcc rocm", False),
        (r"(?i)\bHIPCC\b|rocm_\w+", "shipcc", True),
        (r"(?:find|enable)\s*\(\s*hip", "find(cuda)", False),
        (r"(?:longer)?-l(\w+)", "-l", True),
        (r"cuda|\d", "", True),
    ],
)
def test_a_pattern_is_tried_only_where_its_words_are(pattern, text, tried):
    assert searches.may_match(pattern, text) == tried
