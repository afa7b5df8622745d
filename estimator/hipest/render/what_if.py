"""The same project under other assumptions."""

from typing import NamedTuple

from hipest.model import Result
from hipest.render.figures import Work

_PERCENTS = (95, 85, 70, 50)


class Case(NamedTuple):
    percent: int
    work: Work


def total(result: Result) -> Work:
    return Work(result.summary.auto_sites, result.summary.manual_sites, result.summary.library_units)


def automatic(result: Result) -> list[Case]:
    """If this share of the sites were automatic. Sites are whole."""
    now = total(result)
    sites = now.auto + now.manual
    manual = {percent: (sites * (100 - percent) + 50) // 100 for percent in _PERCENTS}
    return [Case(percent, Work(sites - n, n, now.libraries)) for percent, n in manual.items()]


def equivalents(result: Result) -> list[Case]:
    """If this share of the libraries had an equivalent. A project has too few libraries to round them."""
    summary = result.summary
    units_each = summary.library_units / summary.missing_libraries if summary.missing_libraries else 1
    units = {
        percent: round(len(result.libraries) * units_each * (100 - percent) / 100, 2) for percent in _PERCENTS
    }
    return [Case(percent, total(result)._replace(libraries=n)) for percent, n in units.items()]
