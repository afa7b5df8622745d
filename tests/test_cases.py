from pathlib import Path

import pytest

from marks import check

CASES = sorted(path for path in Path(__file__).with_name("cases").iterdir() if path.is_dir())


def test_cases_are_found():
    assert len(CASES) > 30


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.name)
def test_case(scan, case):
    files = (path for path in case.rglob("*") if path.is_file())
    check(scan, {path.relative_to(case).as_posix(): path.read_text() for path in files}, rocm="7.0")
