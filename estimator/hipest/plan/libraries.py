"""Libraries with no HIP equivalent that a package or link flag brings in, and no site stands for."""

from hipest.model import Advisory, Library, Result

MISSING_LIBRARY = "missing-library"
"""The rule of such a library's C++ sites, so that one name suppresses it everywhere."""


def without_sites(result: Result) -> list[Library]:
    shown = {site.library for site in result.sites if site.verdict == "manual"}
    return [library for library in result.libraries if library.missing and library.name not in shown]


def as_advisory(library: Library, suppressed: str | None = None) -> Advisory:
    return Advisory(
        rule=MISSING_LIBRARY,
        file=library.file,
        line=library.line,
        message=f"{library.name} has no HIP equivalent. {library.note}".strip(),
        fix=library.fix,
        title="Library with no HIP equivalent",
        source="The library map, where each entry names its source",
        needs_edit=False,
        suppressed=suppressed,
    )
