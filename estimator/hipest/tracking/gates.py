"""Decides whether a result passes its gates. A gate that cannot be judged never passes."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from hipest.config import Gates
from hipest.model import Advisory, Result, Site, Skipped
from hipest.model.findings import NO_REASON, RuleInfo, rules_with
from hipest.model.result import Changes, GateOutcome
from hipest.model.tree import NOT_FETCHED
from hipest.util.words import and_more, count

RELATIVE = ("fail-on-new-manual", "fail-on-new-cuda", "max-increase")
"""The gates that need a baseline."""
_Verdict = tuple[bool, str]
"""Whether the gate passes, and why."""


def check(result: Result, gates: Gates) -> tuple[GateOutcome, ...]:
    found = []
    if gates.fail_on_new_manual:
        found.append(_relative("fail-on-new-manual", result, _new_manual))
    if gates.fail_on_new_cuda:
        found.append(_relative("fail-on-new-cuda", result, partial(_new_cuda, result.rules)))
    if gates.max_increase is not None:
        found.append(_relative("max-increase", result, partial(_increase, gates.max_increase)))
    if gates.max_hours is not None:
        verdict = _limit("the estimate", result.summary.minutes, gates.max_hours)
        found.append(_absolute("max-hours", result, verdict))
    if gates.require_reasons:
        found.append(_absolute("require-reasons", result, _reasons(result)))
    return tuple(found)


def _absolute(gate: str, result: Result, verdict: _Verdict) -> GateOutcome:
    if result.skipped:
        advice = "mend it, or leave it out with `exclude`"
        return GateOutcome(gate, "failed", f"the scan is incomplete: {_first(result.skipped)}; {advice}")
    return GateOutcome(gate, "passed" if verdict[0] else "failed", verdict[1])


def _relative(gate: str, result: Result, judge: Callable[[Changes], _Verdict]) -> GateOutcome:
    changes = result.changes
    if changes is None:
        return GateOutcome(gate, "not checked", "it needs --baseline or --baseline-ref")
    # A file that was broken then is whole or gone now. One that was only not downloaded can still be had.
    if lacking := [e for e in changes.skipped if e.reason.startswith(NOT_FETCHED) or e.file.endswith("/")]:
        return GateOutcome(gate, "failed", f"the baseline is incomplete: {_first(lacking)}")
    if changes.minutes is None:
        settings = ", ".join(d.setting for d in changes.differences if not d.is_rate)
        ref = f" {changes.revision.commit[:12]}" if changes.revision else ""
        advice = f"scan it again with the present settings, or use --baseline-ref{ref}"
        return GateOutcome(gate, "failed", f"the baseline has another yardstick ({settings}); {advice}")
    passes, reason = judge(changes)
    if changes.skipped:
        files = and_more(changes.skipped[0].file, len(changes.skipped) - 1)
        reason += f"; not judged, because the baseline could not read it: {files}"
    return _absolute(gate, result, (passes, reason))


def _first(skipped: Sequence[Skipped]) -> str:
    return and_more(f"{skipped[0].file}: {skipped[0].reason}", len(skipped) - 1)


def _increase(most: float, changes: Changes) -> _Verdict:
    passes, reason = _limit("the change", changes.code_minutes, most)
    if passes and (unsized := _unsized(changes)):
        return False, f"{reason}, but for {unsized}"
    return passes, reason


def _unsized(changes: Changes) -> str:
    gaps = [gap for gap in changes.new_not_sized if gap.sites]
    if not gaps:
        return ""
    first = f"{gaps[0].language} in {gaps[0].path}" if gaps[0].language else gaps[0].path
    return f"new code that is not sized: {and_more(first, len(gaps) - 1)}; `exclude` it if it needs no port"


def _new_manual(changes: Changes) -> _Verdict:
    sites = [site for site in changes.new_sites if site.verdict == "manual"]
    return _nothing_new(sites, "new manual site", changes)


def _new_cuda(rules: Sequence[RuleInfo], changes: Changes) -> _Verdict:
    """A site that only got another verdict, as when it was mended, is no new CUDA unless it is manual."""
    is_cuda = partial(_is_cuda, rules_with("passed-by", [*rules, *changes.resolved_rules]))
    earlier = Counter(site.symbol for site in changes.resolved_sites if is_cuda(site))
    sites = []
    for site in filter(is_cuda, changes.new_sites):
        if site.verdict != "manual" and earlier[site.symbol]:
            earlier[site.symbol] -= 1
        else:
            sites.append(site)
    return _nothing_new(sites, "new CUDA site", changes)


def _is_cuda(passed_by: set[str], site: Site) -> bool:
    """Whether the AMD build cannot take it as it is written. It does take `<<<>>>`."""
    if site.verdict == "review":
        return site.kind in ("call", "name", "include") and site.rule not in passed_by
    return site.verdict == "manual" or site.kind != "launch"


def _nothing_new(sites: Sequence[Site], noun: str, changes: Changes) -> _Verdict:
    reasons = [_counted(sites, noun)] if sites else []
    if libraries := [library.name for library in changes.new_libraries if library.missing]:
        number = count(len(libraries), "new library", "new libraries")
        reasons.append(f"{number} with no HIP equivalent: {', '.join(libraries)}")
    if unsized := _unsized(changes):
        reasons.append(unsized)
    return not reasons, "; ".join(reasons) or f"no {noun} or missing library"


def _reasons(result: Result) -> _Verdict:
    findings: list[Site | Advisory] = [*result.sites, *result.advisories]
    if bare := [finding for finding in findings if finding.suppressed == NO_REASON]:
        advice = "write the reason after `hipest: ignore`, or as `reason` in [[ignore]]"
        return False, f"suppressed with no reason, {_counted(bare, 'finding')}; {advice}"
    return True, "every suppression gives a reason"


def _counted(findings: Sequence[Site | Advisory], noun: str) -> str:
    first = findings[0]
    name = first.cause if isinstance(first, Site) else first.rule
    lead = ", first" if findings[1:] else ":"
    return f"{count(len(findings), noun)}{lead} {name} at {first.file}:{first.line}"


def _limit(subject: str, minutes: float, limit: float) -> _Verdict:
    over = minutes > round(limit * 60, 4)
    # One place, or as many more as it takes to show on which side of the limit it lies.
    rounded = (round(minutes / 60, places) for places in range(1, 7))
    figure = next((h for h in rounded if (h > limit) == over and bool(h) == bool(minutes)), minutes / 60)
    side = "over" if over else "within"
    return not over, f"{subject}, {figure:,.10g} h, is {side} the limit of {limit:,.10g} h"
