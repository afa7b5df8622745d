"""GitLab's Code Quality report."""

import json

from hipest.model import Result
from hipest.tracking.alerts import alerts

_SEVERITIES = {"results": "critical", "build": "major", "setup": "minor", "review": "info"}


def render(result: Result) -> str:
    issues = [
        {
            "type": "issue",
            "categories": ["Compatibility"],
            "check_name": alert.finding.rule,
            "description": alert.message,
            "fingerprint": alert.fingerprint,
            "severity": _SEVERITIES[alert.weight],
            "location": {"path": alert.path, "lines": {"begin": max(alert.finding.line, 1)}},
        }
        for alert in alerts(result)
    ]
    return json.dumps(issues, indent=1, ensure_ascii=False) + "\n"
