"""The total, cut in several ways. The rows of each cut add up to it."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import pandas as pd

from hipest.model import Result
from hipest.model.price import Cost
from hipest.plan.breakdown import Breakdown
from hipest.plan.pricing import Prices
from hipest.util.groups import group_by
from hipest.util.words import count

_FEWEST_FOLDERS = 3
_LARGEST_SHARE = 0.4
"""A folder with more of the automatic or the manual sites is shown by its subfolders, at any rates."""


class Row(NamedTuple):
    label: str
    cost: Cost
    kind: Literal["sites", "rest", "library"] = "sites"
    tie: int = 0
    """Orders the rows that cost the same, whatever the rates."""


class Rollups:
    def __init__(self, result: Result, breakdown: Breakdown) -> None:
        self._result, self._breakdown, self._prices = result, breakdown, Prices(result.yardstick.rates)
        self._fixed = {name: row.charge for name, row in breakdown.libraries.items() if row.library.units}
        self.all_libraries = self._prices.of_all(self._fixed.values())

    def folders(self, most: int) -> list[Row]:
        """By file where the project has too few folders to tell anything."""
        costs = self._breakdown.files
        counts = [(path, cost.auto, cost.manual) for path, cost in costs.items()]
        folder_of = _folders(pd.DataFrame(counts, columns=["file", "auto", "manual"]))
        noun, files = "folder", group_by(lambda path: folder_of[path], costs)
        if len(files) < _FEWEST_FOLDERS:
            noun, files = "file", group_by(lambda path: path, costs)
        rows = _ranked(Row(label, self._breakdown.of_files(paths)) for label, paths in files.items())
        shown = len(rows) if len(rows) <= most else most - 1
        fixed = (Row(f"Fixed charge for {name}", cost, "library") for name, cost in self._fixed.items())
        ranked = _ranked([*rows[:shown], *fixed])
        return [*ranked, self._rest(rows[shown:], f"other {noun}")] if rows[shown:] else ranked

    def breaks(self, what: Literal["build", "results"]) -> Cost:
        """The manual sites alone."""
        manual = (site for site in self._result.sites if site.verdict == "manual")
        return self._prices.of_sites(site for site in manual if (site.breaks or "build") == what)

    def _rest(self, rows: list[Row], noun: str) -> Row:
        return Row(count(len(rows), noun), self._prices.of_all(row.cost for row in rows), "rest")


def _ranked(rows: Iterable[Row]) -> list[Row]:
    """The dearest first."""
    by_label = (row._replace(tie=n) for n, row in enumerate(sorted(rows, key=lambda row: row.label)))
    return sorted(by_label, key=lambda row: -row.cost.seconds)


def _folders(files: pd.DataFrame) -> dict[str, str]:
    """Each file's folder: `a/` stands for all that is under it, and `a/*` for the files directly in it."""
    parents = [path.split("/")[:-1] for path in files["file"]]
    levels = pd.Series(map(len, parents), dtype=int)
    depths = pd.Series(1, index=levels.index)
    sites = files[["auto", "manual"]]
    while True:
        labels = [
            "".join(f"{part}/" for part in parts[:depth]) + ("*" if depth > len(parts) else "")
            for parts, depth in zip(parents, depths, strict=True)
        ]
        folder = pd.Series(labels, dtype=str)
        large = (sites.groupby(folder).transform("sum") > _LARGEST_SHARE * sites.sum()).any(axis=1)
        split = large & (levels > depths).groupby(folder).transform("any")
        if not split.any():
            return dict(zip(files["file"], labels, strict=True))
        depths += split
