"""The evaluator against `make -n`, on generated builds. `HIPEST_MAKE_SEEDS=500` tries more of them."""

import os
import posixpath
import re
import shlex
import shutil
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from hipest.builds.evaluate import Builds
from hipest.extract.notes import read_notes
from hipest.rules.load import load_rules
from makefiles import FILES, SOURCES, Generator

RULES = load_rules()
SEEDS = int(os.environ.get("HIPEST_MAKE_SEEDS", "80"))
BY_NAME = {posixpath.basename(path): path for path in SOURCES}


def facts(source, compiler, options):
    """That a source is compiled, by what, and with which definitions, folders and forced headers."""
    yield source, ""
    yield source, posixpath.basename(compiler)
    for before, option in pairwise(["", *options]):
        if before in ("-D", "-I", "-include"):
            yield source, before + option
        elif option.startswith(("-D", "-I")) and option[2:]:
            yield source, option


def by_make(folder, switches):
    """None if make refuses the build."""
    command = ["make", "-n", *(f"{name}={value}" for name, value in switches.items())]
    done = subprocess.run(
        command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )
    found = set()
    for line in done.stdout.replace("\\\n", "").splitlines():
        if loop := re.fullmatch(r"for f in (.*); do (.*) \$f; done", line):
            line = f"{loop[2]} {loop[1]}"
        words = [word for word in shlex.split(line.rpartition("&&")[2], comments=True) if word != "ccache"]
        if words and re.search(r"cc$|g\+\+", words[0]):
            names = (posixpath.basename(word).removesuffix(".hip") for word in words if word[0] != "-")
            found |= {
                fact for name in names if name in BY_NAME for fact in facts(BY_NAME[name], words[0], words)
            }
    return None if done.returncode else found


def by_hipest(files, switches):
    """What is sure, what may be so, and whether anything is marked as not known at all."""
    notes = {path: read_notes(text, "make", RULES, None) for path, text in files.items()}
    tree = SimpleNamespace(root=Path("project"), prefix="", is_past=False, starts=[""], has=lambda _: False)
    build = Builds(tree, [*files, *FILES], notes, None, RULES).evaluate(switches)
    sure, possible, is_open = set(), set(), bool(build.not_understood or build.tops["Makefile"])
    for target in (t for t in build.targets if t.top == "Makefile" and t.default and not t.off):
        is_open |= target.opaque
        for source in (word for word in target.sources if not word.off):
            flags = [w for w in (*target.flags, *target.source_flags.get(source.text, ())) if not w.off]
            is_open |= any("**" in word.text for word in flags)
            for tool in (word for word in target.compilers.get(source.text, ()) if not word.off):
                possible.update(facts(source.text, tool.text, [word.text for word in flags]))
                certain = [word.text for word in flags if word.sure and "**" not in word.text]
                sure.update(
                    facts(source.text, tool.text if tool.sure else "", certain) if source.sure else ()
                )
    return sure, possible, is_open


def compare(seed, folder):
    files, switches = Generator(seed).build()
    for path, text in (dict.fromkeys(FILES, "") | files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    real = by_make(folder, switches)
    if real is None:
        return "refused", ""
    sure, possible, is_open = by_hipest(files, switches)
    if sure - real or (real - possible and not is_open):
        return "wrong", f"too much: {sorted(sure - real)}, too little: {sorted(real - possible)}"
    return "agrees" if sure == real == possible else "unsure", ""


@pytest.mark.skipif(not shutil.which("make"), reason="needs GNU Make")
def test_each_build_agrees_with_make_or_is_marked_unsure(tmp_path):
    outcomes = {seed: compare(seed, tmp_path) for seed in range(SEEDS)}
    assert {seed: why for seed, (outcome, why) in outcomes.items() if outcome == "wrong"} == {}
    assert Counter(outcome for outcome, _ in outcomes.values())["agrees"] > 0.6 * SEEDS
