"""GPU code that the scan did not size, and the grade of a project where that could be most of the work."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hipest.model import Grade, NotSized, Result, Site, Verdict
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.model.price import default_rates
from hipest.plan import pricing
from hipest.rules.ruleset import RuleSet
from hipest.util.words import count, some

_MOST_NAMED = 3
_PRICED: tuple[Verdict, ...] = ("auto", "manual")
_NOUNS = {
    "submodule": "the absent submodule",
    "unread": "the unread",
    "include": "the missing",
    "litter": "the absent content of",
    "sparse": "the sparse checkout's absent",
}


def other_languages(files: Mapping[str, Facts], rules: RuleSet) -> Iterator[NotSized]:
    for path, facts in files.items():
        for key, marked in facts.languages.items():
            language = rules.data.languages[key]
            detail = f"{_size(marked, language.name)}. {language.route}"
            yield NotSized("language", path, detail, language.name, marked, language.route)


def _size(lines: int, language: str) -> str:
    """Compiled code has no lines."""
    return f"{count(lines, 'line')} of {language}" if lines else language


def python_kernels(notes: Mapping[str, Notes], rules: RuleSet) -> Iterator[NotSized]:
    for dialect in rules.ecosystem.python.dialect:
        for path, file in notes.items():
            if number := file.kernels.get(dialect.name):
                detail = f"{count(number, f'{dialect.name} kernel')}. {dialect.note}"
                yield NotSized(
                    "kernel", path, detail, dialect.name, file.kernel_lines[dialect.name], dialect.note
                )


def with_unsized_grades(result: Result, rules: RuleSet) -> Result:
    """`result` has the grades of what was read. Tests and examples hold up no first port."""
    summary, gaps = result.summary, _possible_work(result, rules)
    lines = {file.path: file.lines for file in result.files} if gaps else {}
    if _could_be_most(gaps, summary.grade, result.sites, lines, rules):
        summary = replace(summary, grade="not-sized", grade_reason=_reason(gaps, summary.grade_reason))
    required = {part.name for part in result.components if not part.optional}
    sites = [site for site in result.sites if site.component in required] if gaps else []
    needed = [gap for gap in gaps if not (sites and rules.ecosystem.pattern("secondary").search(gap.path))]
    if not _could_be_most(needed, summary.first_port_grade, sites, lines, rules):
        return replace(result, summary=summary)
    reason = _reason(needed, summary.first_port_reason)
    core, *others = result.components
    return replace(
        result,
        summary=replace(summary, first_port_grade="not-sized", first_port_reason=reason),
        components=(
            replace(core, grade="not-sized", grade_reason=_reason(needed, core.grade_reason)),
            *others,
        ),
    )


def _possible_work(result: Result, rules: RuleSet) -> list[NotSized]:
    """Without what the user chose to leave out, and what is known to hold no GPU code of its own."""
    words, sources = rules.data.submodules, {_stem(file.path) for file in result.files}
    libraries = {library.name.lower() for library in rules.data.library}

    def could_hold_work(gap: NotSized) -> bool:
        name = posixpath.basename(gap.path.rstrip("/")).lower()
        if gap.kind == "submodule":
            return not (re.fullmatch(words.host_only, name) or name in libraries)
        if gap.kind == "language":
            return not (
                name.endswith((".ptx", ".cubin", ".fatbin")) and _stem(name) in sources
            )  # compiled from a sized file
        if gap.kind == "litter":  # a broken link or an LFS pointer stands for code, and `._k.cu` does not
            return not name.startswith(".") and name.endswith(rules.data.gpu_extensions)
        return gap.kind in ("kernel", "unread", "sparse") or (
            gap.kind == "include" and name.endswith(rules.data.gpu_extensions)
        )

    return list(filter(could_hold_work, result.not_sized))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].lower()


def _could_be_most(
    gaps: Sequence[NotSized],
    grade: Grade | None,
    sites: Collection[Site],
    lines: Mapping[str, int],
    rules: RuleSet,
) -> bool:
    """Of the work. Where none is left, any gap could be. A redesign is the worse news, and stands."""
    work = [site for site in sites if site.verdict in _PRICED] if gaps else []
    if not gaps or grade == "redesign":
        return False
    if not work or grade == "ported":
        return True
    read, words = sum(lines.get(path, 0) for path in {site.file for site in work}), rules.data.submodules
    if read < words.outweighs and any(
        gap.kind == "submodule" and re.search(words.gpu, gap.path) for gap in gaps
    ):
        return True
    # A directive or call could be a manual site. Kernels and whole files are set against the files to port.
    seconds = {verdict: pricing.site_seconds(verdict, default_rates()) for verdict in _PRICED}
    share, as_manual = 0.0, sum(seconds[site.verdict] for site in work) / seconds["manual"]
    for language in (each for each in rules.data.languages.values() if not each.portable):
        for gap in (gap for gap in gaps if gap.language == language.name):
            is_whole = re.fullmatch(language.whole, posixpath.basename(gap.path), re.IGNORECASE)
            share += gap.lines / max(read if is_whole else as_manual, 1)
    dialects = {each.name for each in rules.ecosystem.python.dialect if not each.portable}
    return share + sum(gap.lines for gap in gaps if gap.language in dialects) / max(read, 1) > 1


def _reason(gaps: Sequence[NotSized], of_the_rest: str | None) -> str:
    lines = Counter[str]()
    for gap in (gap for gap in gaps if gap.language):
        lines[gap.language] += gap.lines
    names = [_size(total, language) for language, total in lines.most_common()]
    names += [f"{_NOUNS[gap.kind]} {gap.path}" for gap in gaps if gap.kind in _NOUNS]
    return f"Most of the work could lie in {some(names, _MOST_NAMED)}. Of what was sized: {of_the_rest}"
