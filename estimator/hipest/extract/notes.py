"""Turns the text of a Python, build or container file into notes. This runs in the workers."""

from hipest.builds.parse import PARSERS, parse_commands
from hipest.extract.build import manifests, scripts
from hipest.extract.python.notebook import read_notebook
from hipest.extract.python.reader import PythonReader
from hipest.model.notes import Embed, Notes
from hipest.rules.ruleset import RuleSet

_MANIFESTS = {
    "toml": manifests.read_toml,
    "cfg": manifests.read_cfg,
    "conda": manifests.read_conda,
}


def read_notes(text: str, kind: str, rules: RuleSet, embed: Embed) -> Notes:
    """Raises `UnreadableError` if the text is not of its kind."""
    text, known = text.removeprefix("\ufeff"), rules.ecosystem
    notes = Notes(lines=text.count("\n") + (not text.endswith("\n") and text != ""))
    if kind == "notebook":
        read_notebook(text, notes, rules, embed)
        return notes
    if "hipest:" in text:
        notes.suppressions = list(scripts.suppressions(text))
    if kind in ("python", "setup"):
        PythonReader(text, notes, rules, embed).read(is_setup=kind == "setup")
    elif kind == "requirements":
        manifests.read_requirements(text, notes, known)
    elif kind in _MANIFESTS:
        _MANIFESTS[kind](text, notes)
    elif kind != "make_part":
        scripts.read_script(text, kind, notes, known)
    if kind in PARSERS:
        notes.commands = parse_commands(text, kind)
    if notes.requirements:
        code = scripts.without_comments(text)
        notes.cuda_index = bool(known.pattern("cuda_index").search(code))
        notes.other_index = bool(known.pattern("other_index").search(code))
    return notes
