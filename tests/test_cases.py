from pathlib import Path

import pytest

from marks import check

CASES = sorted(Path(__file__).with_name("cases").glob("*/case.cu"))


def test_cases_are_found():
    assert len(CASES) > 30


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.parent.name)
def test_case(scan, case):
    check(scan, case.read_text())
