"""How templates are loaded: strict about undefined names, and escaped if they are HTML or SVG."""

import re
from collections.abc import Mapping

import jinja2
from markupsafe import Markup, escape

from hipest.plan import figures
from hipest.render import brief, steps
from hipest.util import bundled, words


def environment(**filters: object) -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled.TEMPLATES),
        autoescape=jinja2.select_autoescape(disabled_extensions=["md", "txt"], default=True),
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
    found.globals.update(brief=brief, setup_steps=steps, words=words, labels=labels)
    found.filters.update(hours=words.hours, duration=words.duration, printable=words.printable)
    found.filters.update({"number": "{:,}".format, "prose": _prose, **filters})
    return found


def _prose(text: str) -> Markup:
    """HTML in which backticks mark code, and no line number is split across lines."""
    marked = re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))
    return Markup(re.sub(r"(?<=\w):\d+\b", r'<span class="whole">\g<0></span>', marked))


def text(name: str, context: Mapping[str, object], **filters: object) -> str:
    """A page for the terminal. No value can put a control character into it."""
    plain = environment(**filters).overlay(finalize=lambda value: words.printable(str(value)))
    return plain.get_template(name).render(context)
