"""Fitted rates as lines for the config file. The rest is TOML comments, so all of it can be pasted."""

import textwrap

from hipest.tracking.calibration import Calibration, FittedRate
from hipest.util.words import count, printable

_WIDTH = 100


def render(calibration: Calibration) -> str:
    before, after = calibration.error_before, calibration.error_after
    error = f"The default rates are off by {before:.0%} of the hours spent."
    if after is not None:
        error += f" The fitted ones are off by {after:.0%}, on rows left out of the fit."
    lines = [
        f"# Fitted to {count(calibration.rows, 'row')}. In pyproject.toml, write [tool.hipest.rates].",
        "[rates]",
        *map(_setting, calibration.fit),
        "",
        *(line for text in (error, *calibration.notes) for line in _comment(text)),
    ]
    return "\n".join(lines) + "\n"


def _setting(rate: FittedRate) -> str:
    doubt = f"likely {rate.low:g} to {rate.high:g}" if rate.determined else "the rows say little about it"
    return f"{f'{rate.name} = {rate.fitted:g}':<24} # default {rate.default:g}; {doubt}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")
