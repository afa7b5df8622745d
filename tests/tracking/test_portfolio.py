import csv
import io
import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from hipest.model import Skipped
from hipest.render import render

TRAP = "__global__ void k() { __trap(); }\n"
STORED = Path(__file__).parents[1] / "stored" / "result.json"


@pytest.fixture
def stored(scan, tmp_path):
    def stored(name, files, **options):
        result = json.loads(render(scan(files, **options), "json")) | {"project": name}
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(result))
        return path

    return stored


def ranked(cli, *words):
    return json.loads(cli("portfolio", *words, "--format", "json").stdout)


def test_folders_and_results_are_ranked_and_what_they_share_is_found(cli, stored, write):
    small = write({"a.cu": TRAP, "a.py": "import tensorrt"})
    large = stored(
        "large", {"a.cu": TRAP + "__device__ void f() { __trap(); __pm0(); }", "a.py": "import tensorrt"}
    )
    portfolio = ranked(cli, small, large, "-j1")
    assert [(p["project"], p["summary"]["minutes"]) for p in portfolio["projects"]] == [
        ("large", 315),
        ("project", 265),
    ]
    assert portfolio["minutes"] == 580
    assert [(s["name"], s["minutes"]) for s in portfolio["shared_libraries"]] == [("TensorRT", 480)]
    assert [(s["name"], s["manual_sites"]) for s in portfolio["shared_causes"]] == [("device-trap", 3)]


def test_other_rates_are_repriced_and_other_targets_marked(cli, stored):
    paths = (
        stored("a", TRAP),
        stored("b", TRAP, rates={"manual_minutes": 60}),
        stored("c", TRAP, target="gfx1100"),
    )
    rows = [
        (p["summary"]["minutes"], p["repriced"], p["differences"]) for p in ranked(cli, *paths)["projects"]
    ]
    assert rows == [(25, False, []), (25, True, []), (25, False, ["for gfx1100"])]
    assert ranked(cli, paths[1])["minutes"] == 60
    assert ranked(cli, *paths, "--manual-minutes", 10)["minutes"] == 30
    assert "c: for gfx1100" in cli("portfolio", *paths).stdout


def test_a_project_that_fails_loses_no_other(cli, stored, tmp_path):
    good = stored("a", TRAP)
    (tmp_path / "bad.json").write_text("{")
    run = cli("portfolio", tmp_path / "absent", good, tmp_path / "bad.json", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(run.stdout)))
    assert run.exit_code == 3 and float(rows[0]["minutes"]) == 25
    assert "no such file" in rows[1]["error"] and "not a hipest result" in rows[2]["error"]
    assert cli("portfolio", tmp_path / "absent").exit_code == 2


def test_a_result_of_the_first_release_has_no_first_port(cli, stored):
    portfolio = ranked(cli, STORED, stored("a", TRAP))
    assert portfolio["first_port_minutes"] is None and len(portfolio["projects"]) == 2


def test_projects_of_one_name_are_told_apart(cli, stored):
    paths = stored("src", TRAP), stored("src", TRAP)
    assert {p["project"] for p in ranked(cli, *paths, paths[0])["projects"]} == set(map(str, paths))


def test_names_stay_text_and_the_page_needs_nothing_else(cli, stored, tmp_path):
    name = "=<img src=x>[bold]\x1b"
    run = cli(
        "portfolio",
        stored(name, TRAP),
        stored("b", TRAP),
        "-o",
        tmp_path / "p.html",
        "-o",
        tmp_path / "p.csv",
    )
    page = BeautifulSoup((tmp_path / "p.html").read_text(), "html.parser")
    assert "<img src=x>" in page.get_text() and not page.select("[src], [href], script")
    assert "[bold]\\x1b" in run.stdout and "\"'=<img" in (tmp_path / "p.csv").read_text()


def test_an_output_never_replaces_an_input(cli, stored):
    path = stored("a", TRAP)
    before = path.read_text()
    assert cli("portfolio", path, "-o", path).exit_code == 2 and path.read_text() == before


def test_a_project_that_was_not_sized_does_not_look_free(cli, stored):
    text = cli("portfolio", stored("solver", {"a.f90": "!$acc kernels\n"})).stdout
    row = next(line for line in text.splitlines() if line.startswith("solver"))
    assert "not sized" in row and "0 min" not in row and "solver: 1 line of OpenACC" in text


def test_nothing_found_by_an_incomplete_scan_does_not_look_free(cli, scan, tmp_path):
    result = replace(scan("int x;"), project="solver", skipped=(Skipped("big.h", "too large"),))
    (tmp_path / "r.json").write_text(render(result, "json"))
    [row] = [
        line
        for line in cli("portfolio", tmp_path / "r.json").stdout.splitlines()
        if line.startswith("solver")
    ]
    assert row.count("not sized") == 3 and "0 min" not in row
