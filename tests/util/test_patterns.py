import random
import re
import warnings

import pytest

from hipest.util.patterns import Searched, needed_texts

PIECES = [*"abAB|?*+.)))((^$ #]{", "(?:", "(?i:", "(?=", "(?!", "(?<!a)", "(?<=b)", "(?>", "(?P<n>", "(?P=n)"]
PIECES += ["[ab]", "[]a]", "[^)|]", r"\b", r"\w", r"\.", r"\ ", r"\x61", r"\1", "{0,2}", "{2}", "ab", "ba"]


@pytest.mark.parametrize("flags", ["", "(?i)", "(?x)"])
def test_skipping_a_search_loses_no_match(flags):
    chance, skipped = random.Random(flags), 0
    texts = ["".join(chance.choices("aabbAB. #", k=length % 7)) for length in range(60)]
    for _ in range(4000):
        pattern = flags + "".join(chance.choices(PIECES, k=chance.randint(1, 7)))
        try:
            with warnings.catch_warnings(action="error"):
                search = re.compile(pattern).search
        except (re.error, Warning):
            continue
        for text in texts:
            assert any(Searched(text).matches(pattern)) == bool(search(text)), (pattern, text)
        skipped += "" not in needed_texts(pattern)
    assert skipped > 200


def test_each_alternative_needs_its_longest_text():
    assert needed_texts(r"\b(?:CMAKE_)?CUDA_ARCHS?\b|(?<!\w)-(?:gencode|arch)") == {
        "cuda_arch",
        "gencode",
        "arch",
    }
