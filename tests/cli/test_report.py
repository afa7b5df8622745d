import json

import pytest
from msgspec.structs import replace

from hipest import render
from hipest.model import Skipped

CODE = "#include <cudnn.h>\nvoid f(float* private_name) { cudaFree(private_name); }\n"


@pytest.fixture
def stored(scan, tmp_path):
    path = tmp_path / "result.json"
    path.write_text(render.render(scan(CODE, rates={"library_hours": 2}), "json"), encoding="utf-8")
    return path


def test_without_rates_the_result_is_unchanged_whatever_the_config_says(cli, stored, monkeypatch):
    (stored.parent / "hipest.toml").write_text("[rates]\nmanual_minutes = 99\n")
    monkeypatch.chdir(stored.parent)
    assert cli("report", stored, "--format", "json").stdout == stored.read_text(encoding="utf-8")


def test_other_rates_give_what_a_scan_at_those_rates_gives(cli, scan, stored):
    again = json.loads(cli("report", stored, "--manual-minutes", 10, "--format", "json").stdout)
    fresh = json.loads(render.render(scan(CODE, rates={"library_hours": 2, "manual_minutes": 10}), "json"))
    assert again["summary"]["minutes"] == 130.3
    assert again | {"project": ""} == fresh | {"project": ""}


@pytest.mark.parametrize("name", ["r.html", "r.csv", "r.json"])
def test_no_snippets_leaves_the_source_out(cli, stored, name):
    path = stored.parent / name
    for flag, shown in (("--snippets", True), ("--no-snippets", False)):
        assert cli("report", stored, "-o", path, flag).exit_code == 0
        assert ("private_name" in path.read_text(encoding="utf-8")) == shown


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--auto-minutes", -1), ("--manual-minutes", "nan"), ("--library-hours", "inf"), ("--hours-per-day", 0)],
)
def test_a_bad_rate_gives_one_line(cli, stored, flag, value):
    run = cli("report", stored, flag, value)
    assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert run.stderr.startswith(f"hipest: {flag} cannot be {value}: it must be")


def test_a_file_that_is_no_result_is_refused(cli, stored):
    stored.write_text("[]")
    run = cli("report", stored)
    assert run.exit_code == 2
    assert "is not a hipest result" in run.stderr


def test_an_incomplete_result_is_written_and_exits_3(cli, scan, stored):
    stored.write_text(render.render(replace(scan(CODE), skipped=(Skipped("big.h", "too large"),)), "json"))
    assert cli("report", stored, "-o", stored.with_suffix(".html")).exit_code == 3
    assert "Incomplete scan" in stored.with_suffix(".html").read_text(encoding="utf-8")
