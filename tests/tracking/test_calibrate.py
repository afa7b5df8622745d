import csv
import io
import json
import random
import tomllib

import pytest
from msgspec.structs import replace

from hipest import Rates
from hipest.plan.estimate import priced
from hipest.render import render
from hipest.util.sheet import number, read_sheet

TRUE = Rates(0.5, 40, 6, 8)


def project(manual, auto, library=False):
    code = "".join(f"__global__ void k{n}() {{ __nanosleep({n}); }}\n" for n in range(manual))
    code += "void f(void *p) {" + " cudaFree(p);" * auto + "}\n"
    return {"a.cu": code} | ({"a.py": "import tensorrt\n"} if library else {})


@pytest.fixture
def ports(scan, tmp_path):
    def ports(count):
        chance, made = random.Random(1), []
        for n in range(count):
            result = scan(project(chance.randint(3, 40), chance.randint(5, 300), n % 3 == 1))
            (tmp_path / f"p{n}.json").write_text(render(result, "json"))
            made.append((f"p{n}.json", priced(result, TRUE).summary))
        return made

    return ports


@pytest.fixture
def calibrate(cli, tmp_path):
    def calibrate(content, *flags):
        (tmp_path / "actuals.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("calibrate", tmp_path / "actuals.csv", *flags)

    return calibrate


def fitted(calibrate, content):
    run = calibrate(content, "--format", "json")
    assert run.exit_code == 0, run.stderr
    return json.loads(run.stdout)


def test_ten_ports_give_the_manual_rate(ports, calibrate):
    chance = random.Random(2)
    rows = [f"{name},{summary.hours * chance.uniform(0.9, 1.1):.2f}\n" for name, summary in ports(10)]
    fit = fitted(calibrate, "result,hours\n" + "".join(rows))
    assert fit["rates"]["manual_minutes"] == pytest.approx(40, rel=0.1)
    assert fit["error_after"] < 0.1 < fit["error_before"]


def test_first_ports_are_fitted_to_the_first_port(ports, calibrate):
    rows = [f"{name},{summary.first_port_minutes / 60},First port\n" for name, summary in ports(3)]
    fit = fitted(calibrate, "result,hours,scope\n" + "".join(rows))
    assert fit["error_after"] < fit["error_before"] < 0.5


@pytest.mark.parametrize("factor", [0.001, 2, 1000])
def test_one_port_moves_the_rates_and_proves_little(ports, calibrate, factor):
    [(name, summary)] = ports(1)
    text = calibrate(f"result,hours\n{name},{summary.hours * factor}\n").stdout
    rates = tomllib.loads(text)["rates"]
    assert (rates["manual_minutes"] > 25) == (factor > 1) and min(rates.values()) > 0
    assert rates["library_hours"] == 4 and "proves little" in text


def test_a_file_reads_the_same_however_it_was_saved(ports, calibrate):
    ports(2)
    clean = fitted(calibrate, "result,hours\np0.json,12.5\np1.json,1030\n")
    for saved in (
        "\ufeffResult;HOURS;\r\n;;\r\np0.json;12,5;\r\n\r\np1.json;1.030,0\r\n",
        'sep=,\n Hours , result\n"12,5",.\\p0.json\n1030 h,p1.json',
        "result\thours\r\np0.json\t12:30\r\np1.json\t1 030\r\n".encode("utf-16"),
        'result,hours\np0.json,12.5\np1.json,"1,030"\n',
    ):
        assert fitted(calibrate, saved) == clean


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("p0.json,soon", "'soon' is not a number"),
        ("p0.json,-3", "'-3' is not a number"),
        ("p0.json,nan", "'nan' is not a number"),
        ("p0.json,inf", "'inf' is not a number"),
        ("p0.json,1E+999", "'1E+999' is not a number"),
        ("p0.json,1E-320", "more than 0 hours"),
        ("p0.json,0", "more than 0 hours"),
        ("lost.json,3", "lost.json"),
        ("p0.json,3,half", "neither whole nor first"),
        ("p0.json,37,5,whole", "decimal comma"),
    ],
)
def test_a_bad_row_is_named(ports, calibrate, row, cause):
    ports(1)
    run = calibrate(f"result,hours,scope\np0.json,3\n\n{row}\n")
    assert run.exit_code == 2 and "row 4" in run.stderr and cause in run.stderr


def test_the_work_item_csv_with_hours_filled_in(scan, calibrate):
    code = "__global__ void k(int *p) { __nanosleep(1); __nanosleep(2); __trap(); __dp4a(1, 2, 3); __pm0(); }"
    rows = list(csv.DictReader(io.StringIO(render(scan(code), "work-items-csv"))))
    page = io.StringIO()
    writer = csv.DictWriter(page, list(rows[0] | {"actual_hours": ""}), delimiter=";")
    writer.writeheader()
    writer.writerows(
        row | {"actual_hours": f"{int(row['sites']) * 0.75}".replace(".", ",")} for row in rows[:-1]
    )
    writer.writerow(rows[-1])
    fit = fitted(calibrate, page.getvalue())
    assert fit["rates"]["manual_minutes"] == pytest.approx(45, rel=0.05)
    assert "Left out: 1 row with no actual hours." in fit["notes"]


def test_a_rule_with_its_own_rate_is_not_fitted(scan, calibrate, tmp_path):
    result = scan(project(5, 0) | {"b.cu": "__global__ void t() { __trap(); }"})
    (tmp_path / "p.json").write_text(render(result, "json"))
    (tmp_path / "own.toml").write_text("[rates.rules]\ndevice-trap = 600\n")
    own = replace(result.yardstick.rates, rules={"device-trap": 600})
    hours = priced(result, own).summary.minutes / 60
    run = calibrate(f"result,hours\np.json,{hours}\n", "--config", tmp_path / "own.toml")
    assert tomllib.loads(run.stdout)["rates"]["manual_minutes"] == 25


def test_the_scope_is_found_under_other_headings(ports, calibrate):
    [(name, _)] = ports(1)

    def rates(heading, cell):
        return fitted(calibrate, f"result,hours,{heading}\n{name},3,{cell}")["rates"]

    first, whole = rates("scope", "first"), rates("scope", "whole")
    assert first == rates("First port", "yes") == rates("whole", "no") == rates("which", "first") != whole
    assert whole == rates("first_port", "FALSE") == rates("kind", "solver")


def test_hours_are_read_in_every_form_that_a_spreadsheet_writes(ports, calibrate):
    [(name, _)] = ports(1)
    plain = fitted(calibrate, f"result,hours\n{name},2.5")
    for cell in ("2.5E+00", "2.500E+00", "25e-1", "0.25E1", "+2.5", "2,5E+00", "2,500E+00", "2:30:00"):
        assert fitted(calibrate, f"result;hours\n{name};{cell}") == plain, cell
    assert fitted(calibrate, f"result,hours\n{name},2:30:36") == fitted(
        calibrate, f"result,hours\n{name},2.51"
    )


def test_three_decimals_are_not_thousands_where_semicolons_separate(tmp_path):
    (tmp_path / "a.csv").write_text("name;hours\na;12,345\n")
    assert number("12,345", read_sheet(tmp_path / "a.csv").decimal_mark("hours")) == 12.345
