"""The rules as a Markdown catalogue."""

import re

import jinja2

from hipest import bundled
from hipest.ecosystem.knowledge import knowledge, package_rule
from hipest.rules.ruleset import RuleSet


def render(rules: RuleSet) -> str:
    loader = jinja2.FileSystemLoader(bundled.TEMPLATES)
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = lambda text: re.sub(r"([\\`*_<>|\[\]])", r"\\\1", text)
    return environment.get_template("catalogue.md").render(
        data=rules.data, ecosystem=knowledge(), package_rule=package_rule
    )
