import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from msgspec.structs import replace

from hipest.model import Revision
from hipest.render import trend
from hipest.tracking.history import point_of, read

SUBJECT = "<script>alert(1)</script> \x1b[31m"


@pytest.fixture
def point(scan):
    result = scan("int x;")

    def point(day, manual, rate=25, skipped=0, **settings):
        revision = Revision(f"commit{day:02}", f"2024-01-{day:02}T00:00:00+00:00", SUBJECT)
        rates = replace(result.yardstick.rates, manual_minutes=rate)
        return replace(
            point_of(result, revision, f"commit{day - 1:02}"),
            manual_sites=manual,
            minutes=manual * rate,
            skipped_files=skipped,
            yardstick=replace(result.yardstick, rates=rates, **settings),
        )

    return point


@pytest.fixture
def points(point):
    return [
        point(1, 10),
        point(2, 12),
        point(5, 4),
        point(6, 5, rate=50),
        point(7, 90, rate=50, rocm="6.0"),
        point(8, 0, rate=50, rocm="6.0", skipped=1),
    ]


def test_only_changes_of_code_are_moves(points):
    figures = json.loads(trend.json(points))
    moves = [(move["to"], move["minutes"]) for move in figures["moves"]]
    assert moves == [("commit05", -200), ("commit02", 50), ("commit06", 50)]
    assert (figures["code_minutes"], figures["other_minutes"]) == (-100, -150)
    assert [change["commit"] for change in figures["yardstick_changes"]] == ["commit06", "commit07"]


def test_the_text_names_ranges_and_yardsticks(points):
    text = trend.text(points)
    assert "-3.3 h  commit02..commit05" in text and "+50 min  commit02  " in text
    assert "commit07  ROCm 7.2 → 6.0" in text and "(incomplete)" in text
    assert "\x1b" not in text


def test_the_page_stands_alone_and_keeps_subjects_as_text(points):
    page = BeautifulSoup(trend.html(points), "html.parser")
    assert not page.select("script, link, img")
    assert [len(page.select(f"svg .{part}")) for part in ("series", "yardstick", "move")] == [4, 2, 3]
    assert "<script>alert(1)</script>" in page.select_one("#moves").text


def test_a_range_is_not_blamed_on_its_last_commit(point):
    last = point(8, 50)
    points = [point(1, 1), replace(last, revision=replace(last.revision, subject="Merge a one-line change"))]
    page = BeautifulSoup(trend.html(points), "html.parser")
    for text in (trend.text(points), page.select_one("#moves").text, page.select_one("svg").text):
        assert "commit01..commit08" in text and "Merge" not in text
    assert "--ref commit01..commit08" in trend.text(points)


def test_the_first_port_is_followed_from_the_line_that_has_one(point):
    old = replace(point(1, 9), first_port_minutes=None, first_port_grade=None, project=None)
    known = {"first_port_grade": "ported", "project": "<solver>"}
    new = [replace(point(day, 9), first_port_minutes=60 * day, **known) for day in (2, 3)]
    page = BeautifulSoup(trend.html([old, *new]), "html.parser")
    for text in (trend.text([old, *new]), page.main.text):
        assert (
            "First working port: from 2.0 h (ported) on 2024-01-02 to 3.0 h (ported) on 2024-01-03." in text
        )
        assert "<solver>" in text
    assert page.select("svg .series")[1]["d"].startswith("M50.0 ")
    assert "First" not in trend.text([old]) + trend.chart([old])


def test_a_history_of_the_first_release_renders(point):
    (old,) = read(Path(__file__).parents[1] / "stored" / "history.jsonl").points
    for rendered in (trend.text, trend.html):
        assert f"{old.minutes / 60:.1f} h" in rendered([old]) and "None" not in rendered([old, point(1, 1)])


def test_markers_of_close_moves_do_not_cover_each_other(point):
    svg = ElementTree.fromstring(trend.chart([point(1, 99), point(30, 100), point(31, 99)]))
    first, second = (float(marker.get("cy")) for marker in svg.findall("g/circle"))
    assert abs(first - second) >= 16


def test_points_lie_by_time_and_hours(point):
    svg = ElementTree.fromstring(trend.chart([point(1, 0), point(2, 12), point(5, 6)]))
    (x0, y0), (x1, y1), (x2, y2) = (
        (float(c.get("cx").rstrip("%")), float(c.get("cy"))) for c in svg.findall("circle")[:3]
    )
    assert (x1 - x0) / (x2 - x0) == pytest.approx(1 / 4, abs=0.01)
    assert (y0 - y2) / (y0 - y1) == pytest.approx(1 / 2, abs=0.01) and y1 < y0


@pytest.mark.parametrize("days", [[1], [1, 1], [3, 2]])
def test_flat_and_short_histories_stay_inside_the_chart(point, days):
    svg = ElementTree.fromstring(trend.chart([point(day, 0) for day in days]))
    places = [(float(c.get("cx").rstrip("%")), float(c.get("cy"))) for c in svg.iter("circle")]
    assert [0 <= x <= 100 and 0 < y < float(svg.get("height")) for x, y in places] == [True] * 4 * len(days)
    assert trend.chart([]) == ""
