"""A report in one HTML file."""

import jinja2

from hipest import bundled
from hipest.model import Result
from hipest.render import words
from hipest.render.causes import manual_causes


def render(result: Result) -> str:
    loader = jinja2.FileSystemLoader(bundled.TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["duration"] = words.duration
    return environment.get_template("report.html").render(result=result, causes=manual_causes(result))
