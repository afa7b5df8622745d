"""Files that earlier releases wrote or read. Never regenerate them: every later release must open them whole.

Those at the top are of release 0.1.
"""

import csv
import io
import json
from pathlib import Path

import msgspec
import pytest

import hipest
from hipest import render
from hipest.config import load_settings
from hipest.plan.estimate import priced
from hipest.util.words import hours

STORED = Path(__file__).with_name("stored")
RELEASES = sorted(path for path in STORED.iterdir() if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
each_result = pytest.mark.parametrize(
    "path", sorted(STORED.rglob("*.json")), ids=lambda path: path.relative_to(STORED).as_posix()
)


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def read(path):
    return json.loads(path.read_bytes())


@each_result
def test_a_result_opens_whole_and_is_upgraded_once(cli, path, tmp_path):
    assert cli("report", path, "-o", tmp_path / "again.json").exit_code == 0
    assert is_within(read(path), read(tmp_path / "again.json"))
    assert hipest.load_result(tmp_path / "again.json") == hipest.load_result(path)


@each_result
def test_pricing_it_again_at_its_own_rates_changes_no_figure(path):
    result, stored = hipest.load_result(path), read(path)
    again = as_json(priced(result, result.yardstick.rates))
    assert again["summary"]["setup_minutes"]
    if stored["changes"]:
        stored["changes"]["before"].pop("after_fix_minutes", None)  # which needs the baseline's sites
    assert is_within(stored, again)


@each_result
def test_the_work_items_sum_to_the_stored_figures(cli, path):
    rows = list(csv.DictReader(io.StringIO(cli("report", path, "--format", "work-items-csv").stdout)))
    for column in ("minutes", "grouped_minutes", "setup_minutes", "first_port_minutes"):
        assert sum(float(row[column] or 0) for row in rows) == pytest.approx(
            read(path)["summary"].get(column, 0)
        )


@each_release
def test_the_rate_of_one_rule_reaches_a_stored_result(cli, release, tmp_path):
    (tmp_path / "own.toml").write_text("[rates.rules]\ncache-hint-load = 55\n")
    minutes, own = (
        read(release / "before.json")["summary"]["minutes"] + 2 * 30,
        ("--config", tmp_path / "own.toml"),
    )
    assert (
        json.loads(cli("portfolio", release / "before.json", *own, "--format", "json").stdout)["minutes"]
        == minutes
    )
    (tmp_path / "spent.csv").write_text(f"result,hours\n{release / 'before.json'},{minutes / 60}\n")
    assert (
        json.loads(cli("calibrate", tmp_path / "spent.csv", *own, "--format", "json").stdout)["error_before"]
        == 0
    )


@each_release
def test_two_results_compare_as_their_release_compared_them(cli, release):
    again = json.loads(
        cli("diff", release / "before.json", release / "after.json", "--format", "json").stdout
    )
    assert again["changes"]["new_sites"] and is_within(read(release / "after.json"), again)


@each_release
@pytest.mark.parametrize("name", ["text", "markdown", "html"])
def test_a_report_gives_the_stored_figures(cli, release, name):
    summary, page = (
        read(release / "after.json")["summary"],
        cli("report", release / "after.json", "--format", name).stdout,
    )
    planned = summary.get("first_port_minutes", summary["grouped_minutes"])
    assert hours(summary["minutes"]) in page and hours(planned) in page and "unpriced redesign" in page


def test_an_item_that_points_at_no_site_is_refused(cli, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(read(STORED / "result.json") | {"sites": []}))
    done = cli("report", tmp_path / "r.json")
    assert done.exit_code == 2 and "not a hipest result" in done.output


@pytest.mark.parametrize("name", render.FORMATS)
def test_it_renders_in_every_format(name):
    assert "nvml" in render.render(hipest.load_result(STORED / "result.json"), name).lower()


@pytest.mark.parametrize("folder", [STORED, *RELEASES], ids=lambda path: path.name)
def test_a_history_opens_whole(cli, folder):
    path = folder / "history.jsonl"
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert lines and is_within(
        lines, json.loads(cli("trend", "--history", path, "--format", "json").stdout)["points"]
    )


def test_a_config_opens():
    settings = load_settings(STORED / "config.toml", {})
    assert (settings.target, settings.gates.max_hours, settings.ignore[0].rule) == (
        "mi300x",
        1000,
        "inline-ptx",
    )


def test_a_later_format_is_refused_with_advice(tmp_path):
    (tmp_path / "r.json").write_text('{"schema_version": 2}')
    with pytest.raises(hipest.HipestError, match="upgrade"):
        hipest.load_result(tmp_path / "r.json")
