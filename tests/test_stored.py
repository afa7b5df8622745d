"""Files that release 0.1 wrote or read. Never regenerate them: every later release must open them whole."""

import json
from pathlib import Path

import msgspec
import pytest

import hipest
from hipest import render
from hipest.config import load_settings
from hipest.plan.estimate import priced
from hipest.tracking import history

STORED = Path(__file__).with_name("stored")


def is_within(old, new):
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def test_a_result_opens_whole():
    path = STORED / "result.json"
    assert is_within(json.loads(path.read_bytes()), as_json(hipest.load_result(path)))


def test_pricing_it_again_at_its_own_rates_changes_no_figure():
    path = STORED / "result.json"
    result = hipest.load_result(path)
    summary = priced(result, result.yardstick.rates).summary
    assert summary.setup_minutes and is_within(json.loads(path.read_bytes())["summary"], as_json(summary))


@pytest.mark.parametrize("name", render.FORMATS)
def test_it_renders_in_every_format(name):
    assert "nvml" in render.render(hipest.load_result(STORED / "result.json"), name).lower()


def test_a_history_opens_whole():
    path = STORED / "history.jsonl"
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert lines and is_within(lines, as_json(history.read(path).points))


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
