"""The result of a scan. Every report, diff and trend is made from this and from nothing else."""

from hipest.model.components import Component, SetupItem
from hipest.model.findings import Advisory, Dependency, Hint, Kind, Library, Rewrite, RuleInfo, Site, Verdict
from hipest.model.price import Charges, Estimate, Grade, LibraryUnit, Rates, Summary
from hipest.model.result import (
    SCHEMA_VERSION,
    NotSized,
    Origin,
    PortStep,
    Result,
    Revision,
    Scenario,
    ScopeRow,
    Skipped,
    SourceFile,
    WorkItem,
    Yardstick,
)

__all__ = [
    "SCHEMA_VERSION",
    "Advisory",
    "Charges",
    "Component",
    "Dependency",
    "Estimate",
    "Grade",
    "Hint",
    "Kind",
    "Library",
    "LibraryUnit",
    "NotSized",
    "Origin",
    "PortStep",
    "Rates",
    "Result",
    "Revision",
    "Rewrite",
    "RuleInfo",
    "Scenario",
    "ScopeRow",
    "SetupItem",
    "Site",
    "Skipped",
    "SourceFile",
    "Summary",
    "Verdict",
    "WorkItem",
    "Yardstick",
]
