"""The rules as a Markdown catalogue."""

import re

from hipest.render import templating
from hipest.rules.ecosystem import package_rule
from hipest.rules.examples import Case, cases
from hipest.rules.ruleset import RuleSet
from hipest.util.words import some


def _as_markdown(text: str) -> str:
    """Code in backticks stays code, and everything else stays text."""
    return re.sub(r"(`[^`]+`)|[\\`*_<>|\[\]]", lambda match: match[1] or "\\" + match[0], text)


def _as_block(case: Case) -> str:
    """Indented and not fenced, so that nothing in the code can end the block."""
    caption = case.role.title() + (f" ({_as_markdown(case.conditions)})" if case.conditions else "")
    return f"{caption}:\n\n" + "\n".join(f"    {line}".rstrip() for line in case.listing.splitlines())


def render(rules: RuleSet) -> str:
    environment = templating.environment(text=_as_markdown, block=_as_block, some=some, code="`{}`".format)
    return environment.get_template("catalogue.md").render(
        data=rules.data, ecosystem=rules.ecosystem, package_rule=package_rule, cases=cases
    )
