"""Turns the text of a Python, build or container file into notes. This runs in the workers."""

from hipest.ecosystem.knowledge import knowledge
from hipest.ecosystem.notes import Embed, Notes
from hipest.ecosystem.read import manifests, scripts
from hipest.ecosystem.read.notebook import read_notebook
from hipest.ecosystem.read.python import PythonReader
from hipest.rules.ruleset import RuleSet

_MANIFESTS = {
    "requirements": manifests.read_requirements,
    "toml": manifests.read_toml,
    "cfg": manifests.read_cfg,
    "conda": manifests.read_conda,
}


def read_notes(text: str, kind: str, rules: RuleSet, embed: Embed) -> Notes:
    """Raises `UnreadableError` if the text is not of its kind."""
    text = text.removeprefix("\ufeff")
    notes = Notes(lines=text.count("\n") + (not text.endswith("\n") and text != ""))
    if kind == "notebook":
        read_notebook(text, notes, rules, embed)
        return notes
    if "hipest:" in text:
        notes.remarks = list(scripts.remarks(text))
    if kind in ("python", "setup"):
        PythonReader(text, notes, rules, embed).read(is_setup=kind == "setup")
    elif kind in _MANIFESTS:
        _MANIFESTS[kind](text, notes)
    else:
        scripts.read_script(text, kind, notes)
    if notes.requirements:
        code = scripts.without_comments(text)
        notes.cuda_index = bool(knowledge().pattern("cuda_index").search(code))
        notes.other_index = bool(knowledge().pattern("other_index").search(code))
    return notes
