"""A result's findings as code-review tools take them: what needs a person, each with a lasting identity.

The formats are SARIF 2.1.0, within what GitHub code scanning accepts, and GitLab's Code Quality.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from hipest.model import Advisory, Result, Site
from hipest.model.findings import as_advisory
from hipest.render import brief, json
from hipest.util.groups import group_by

WEIGHTS = ("results", "build", "setup", "review")
"""The gravest first: wrong results, a broken build, an edit to a setup file, and a site to review."""


class Alert(NamedTuple):
    finding: Site | Advisory
    path: str
    """From the top of the git checkout."""
    weight: str
    title: str
    source: str
    problem: str
    fingerprint: str
    """Unique in the result, and the same after lines have moved or been reformatted."""
    is_new: bool | None
    """None without a comparable baseline."""

    @property
    def message(self) -> str:
        return " ".join(filter(None, [self.problem, self.finding.fix]))


def alerts(result: Result) -> list[Alert]:
    """Automatic, ported and suppressed sites are left out. New ones come first, then the gravest."""
    return sorted(_alerts(result), key=lambda alert: (not alert.is_new, WEIGHTS.index(alert.weight)))


def _alerts(result: Result) -> Iterator[Alert]:
    changes, rules = result.changes, {rule.id: rule for rule in result.rules}
    new = {*changes.new_sites, *changes.new_advisories} if changes and changes.minutes is not None else None
    seen = Counter[str]()

    def alert(finding: Site | Advisory, content: str, weight: str, *texts: str) -> Alert:
        path, (title, source, problem) = result.prefix + finding.file, texts
        identity = "\0".join((finding.rule, path, content))
        seen[identity] += 1
        fingerprint = hashlib.sha256(f"{identity}\0{seen[identity]}".encode()).hexdigest()[:32]
        is_new = None if new is None else finding in new
        return Alert(finding, path, weight, title, source, problem, fingerprint, is_new)

    for site in result.sites:
        if site.verdict in ("manual", "review") and site.suppressed is None:
            rule = rules.get(site.rule)
            weight: str = (site.breaks or "build") if site.verdict == "manual" else "review"
            problem = site.reason if site.cause in site.reason else f"{site.cause}: {site.reason}"
            title, source = (rule.title, rule.source) if rule else (site.rule, "")
            yield alert(site, f"{site.function}\0{site.fingerprint}", weight, title, source, problem)
    for library in brief.libraries_without_sites(result):
        use = as_advisory(library)
        if new is not None and changes and any(library.name == n.name for n in changes.new_libraries):
            new.add(use)
        yield alert(use, library.name, "build", use.title, use.source, use.message)
    for advisory in result.advisories:
        if advisory.suppressed is None:
            weight = "setup" if advisory.needs_edit else "review"
            yield alert(advisory, advisory.message, weight, advisory.title, advisory.source, advisory.message)


MOST_RESULTS = 5_000
"""GitHub keeps no more, and would choose them by severity alone."""
FINGERPRINT_KEYS = ("primaryLocationLineHash", "hipest/v1")
"""GitHub reads only the first."""
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"results": "error", "build": "warning", "setup": "warning", "review": "note"}
_SEVERITIES = _LEVELS | {"review": "recommendation"}
_LONGEST_DESCRIPTION = 1024

_Json = dict[str, Any]


def sarif(result: Result) -> str:
    found = alerts(result)
    kept = found[:MOST_RESULTS]
    by_rule = group_by(lambda alert: alert.finding.rule, kept)
    indexes = {rule: index for index, rule in enumerate(sorted(by_rule))}
    notes = [f"{result.prefix}{s.file} was not fully analysed: {s.reason}" for s in result.skipped]
    if len(found) > len(kept):
        notes.insert(
            0, f"Only the {len(kept):,} gravest of {len(found):,} results are here. The JSON has all."
        )
    warnings = [{"level": "warning", "message": _message(note)} for note in notes]
    yardstick = result.yardstick
    rules = [_rule(by_rule[rule][0]) for rule in indexes]
    run = {
        "tool": {"driver": {"name": "hipest", "version": yardstick.tool_version, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": warnings}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(alert, indexes[alert.finding.rule]) for alert in kept],
        "properties": {"hours": result.summary.hours, "target": yardstick.target, "rocm": yardstick.rocm},
    }
    return json.render({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _message(text: str) -> _Json:
    """SARIF reads single braces as placeholders, and `[text](target)` as a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _rule(example: Alert) -> _Json:
    """A result words its reasons and fixes site by site, so a rule is explained by one of its sites."""
    rule = {
        "id": example.finding.rule,
        "shortDescription": {"text": example.title[:_LONGEST_DESCRIPTION]},
        "fullDescription": {
            "text": f"{example.title}. For example: {example.problem}"[:_LONGEST_DESCRIPTION]
        },
        "help": {"text": f"For example: {example.message} Each alert gives the fix for its own site."},
        "defaultConfiguration": {"level": _LEVELS[example.weight]},
        "properties": {"tags": ["portability", "hip"], "problem.severity": _SEVERITIES[example.weight]},
    }
    if re.fullmatch(r"https?://[\w\-./?=&%#~:+@]+", example.source, re.ASCII):
        rule["helpUri"] = example.source
    return rule


def _result(alert: Alert, rule_index: int) -> _Json:
    file = {"uri": quote(alert.path), "uriBaseId": "%SRCROOT%"}
    result = {
        "ruleId": alert.finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[alert.weight],
        "message": _message(alert.message),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": _region(alert.finding)}}],
        "partialFingerprints": dict.fromkeys(FINGERPRINT_KEYS, alert.fingerprint),
    }
    if alert.is_new is not None:
        result["baselineState"] = "new" if alert.is_new else "unchanged"
    return result


def _region(finding: Site | Advisory) -> _Json:
    """GitHub requires all four bounds. Where the end is not known, the region is its first character."""
    line, column, length = max(finding.line, 1), 1, 1
    if isinstance(finding, Site):
        column = max(finding.column, 1)
        # Other symbols are not spelt as in the source: `cg::reduce` is `cooperative_groups::reduce`.
        is_as_written = finding.kind in ("call", "name") or f"{finding.symbol}(" in (finding.snippet or "")
        if is_as_written and finding.symbol.isidentifier():
            length = len(finding.symbol)
    return {"startLine": line, "endLine": line, "startColumn": column, "endColumn": column + length}


_GITLAB_SEVERITIES = {"results": "critical", "build": "major", "setup": "minor", "review": "info"}


def gitlab(result: Result) -> str:
    issues = [
        {
            "type": "issue",
            "categories": ["Compatibility"],
            "check_name": alert.finding.rule,
            "description": alert.message,
            "fingerprint": alert.fingerprint,
            "severity": _GITLAB_SEVERITIES[alert.weight],
            "location": {"path": alert.path, "lines": {"begin": max(alert.finding.line, 1)}},
        }
        for alert in alerts(result)
    ]
    return json.render(issues)
