"""How templates are loaded: strict about undefined names, and escaped unless they are Markdown."""

import jinja2

from hipest.plan import figures
from hipest.render import brief
from hipest.util import bundled, words


def environment(**filters: object) -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled.TEMPLATES),
        autoescape=jinja2.select_autoescape(disabled_extensions=["md"], default=True),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    labels = {
        "whole": figures.WHOLE,
        "first_port": figures.FIRST_PORT,
        "after_fix": figures.AFTER_FIX,
        "unsized": figures.UNSIZED,
    }
    found.globals.update(brief=brief, words=words, labels=labels)
    found.filters.update(number="{:,}".format, hours=words.hours, duration=words.duration, **filters)
    return found
