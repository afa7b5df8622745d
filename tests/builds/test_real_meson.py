"""The evaluator against `meson setup`, on generated projects. `HIPEST_MESON_SEEDS=500` tries more of them."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from hipest.builds.evaluate import Builds
from hipest.extract.notes import read_notes
from hipest.rules.load import load_rules
from meson_projects import FILES, Generator

RULES = load_rules()
SEEDS = int(os.environ.get("HIPEST_MESON_SEEDS", "4"))  # each start of meson takes half a second
TREE = SimpleNamespace(root=Path("project"), prefix="", is_past=False, starts=[""], has=lambda _: False)


def evaluated(files, switches, others=FILES):
    notes = {path: read_notes(text, "meson", RULES, None) for path, text in files.items()}
    return Builds(TREE, [*files, *others], notes, None, RULES).evaluate(switches)


def by_meson(folder, switches):
    """Each source, alone and with each of its definitions. None if meson refuses the project."""
    command = [
        "meson",
        "setup",
        "out",
        *(f"-D{n}={value}" for n, value in switches.items()),
    ]
    if subprocess.run(command, cwd=folder, capture_output=True).returncode:
        return None
    (target,) = json.loads((folder / "out/meson-info/intro-targets.json").read_text())
    return {
        (os.path.relpath(source, folder), option)
        for group in target["target_sources"]
        for source in group.get("sources", ())
        for option in ["", *(o for o in group["parameters"] if o.startswith("-D") and o[2] != "_")]
    }


def by_hipest(files, switches):
    build = evaluated(files, switches)
    (target,) = build.targets
    sure, possible, is_open = set(), set(), target.opaque
    for source in (word for word in target.sources if not word.off):
        for flag in (source._replace(text=""), *target.flags, *target.source_flags.get(source.text, ())):
            is_open |= "**" in flag.text and not flag.off
            if not flag.off and flag.text[:2] in ("", "-D") and "**" not in flag.text:
                possible.add((source.text, flag.text))
                sure.update([(source.text, flag.text)] if source.sure and flag.sure else [])
    return sure, possible, is_open


def compare(seed, parent):
    files, switches = Generator(seed).build()
    with TemporaryDirectory(dir=parent) as name:
        folder = Path(name).resolve()
        for path, text in (dict.fromkeys(FILES, "") | files).items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        real = by_meson(folder, switches)
    if real is None:
        return "refused", ""
    sure, possible, is_open = by_hipest(files, switches)
    if sure - real or (real - possible and not is_open):
        return "wrong", f"too much: {sorted(sure - real)}, too little: {sorted(real - possible)}"
    return "agrees" if sure == real == possible else "unsure", ""


@pytest.mark.skipif(not all(map(shutil.which, ["meson", "ninja", "cc"])), reason="needs meson, ninja and cc")
def test_each_project_agrees_with_meson_or_is_marked_unsure(tmp_path):
    outcomes = {seed: compare(seed, tmp_path) for seed in range(SEEDS)}
    assert {seed: why for seed, (outcome, why) in outcomes.items() if outcome == "wrong"} == {}
    assert Counter(outcome for outcome, _ in outcomes.values())["agrees"] >= SEEDS / 2


def project(text, option="type: 'boolean', value: false"):
    return {"meson.build": f"project('p')\n{text}\n", "meson.options": f"option('x', {option})"}


@pytest.mark.parametrize(
    ("test", "option", "reason"),
    [
        ("get_option('x')", "type: 'boolean', value: false", ("x", "ON")),
        ("not get_option('x')", "type: 'boolean'", ("x", "OFF")),
        ("get_option('x') == 'b'", "type: 'combo', choices: ['a', 'b']", ("x", "b")),
        ("'b' in get_option('x')", "type: 'array', choices: ['a', 'b'], value: []", ("x", "b")),
        (
            "dependency('d', required: get_option('x')).found()",
            "type: 'feature', value: 'disabled'",
            ("x", "ON"),
        ),
        ("dependency('d', required: get_option('x')).found()", "type: 'feature'", None),
        ("host_machine.system() == 'windows'", "type: 'string'", ("", "")),
    ],
)
def test_a_source_keeps_the_option_that_would_let_it_in(test, option, reason):
    text = f"s = []\nwanted = {test}\nif wanted\ns += 'a.cu'\nendif\nlibrary('l', s)"
    (source,) = evaluated(project(text, option), {}, ["a.cu"]).targets[0].sources
    assert (source.text, source.off[0][:2] if source.off else None) == ("a.cu", reason)
    assert source.sure == bool(reason)


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("add_languages('cuda')", ["CUDA"]),
        ("if get_option('x')\ndependency('hip')\nendif", ["HIP:x"]),
        ("custom_target('k', input: 'a.cu', command: [find_program('hipcc'), '-c', '@INPUT@'])", ["HIP"]),
        ("generator(find_program('nvcc'), arguments: ['-c', '@INPUT@']).process('a.cu')", ["CUDA"]),
        ("find_program('hipcc')\nmessage('hipcc a.cu') # dependency('hip')", []),
    ],
)
def test_the_toolkits_that_a_project_asks_for(text, languages):
    found = evaluated(project(text), {}, ["a.cu"]).languages
    assert [":".join([word.text, *(reason.switch for reason in word.off)]) for word in found] == languages


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a = [1]\n" + "a = [a, a]\n" * 60 + "files(a)", "too many steps"),
        ("a = [1]\n" + "a += a\n" * 60, "too many steps"),
        ("a = " + "(" * 2000, "nests more"),
        ("if true\n", "cannot be parsed"),
        ("a = [1,\n", "cannot be parsed at line 2"),
        ("a = b c", "cannot be parsed at line 2"),
    ],
)
def test_a_project_that_cannot_be_evaluated_says_why(text, problem, monkeypatch):
    monkeypatch.setattr("hipest.builds.evaluate.SHARED_STEPS", 40_000)
    assert problem in evaluated(project(text), {}).tops["meson.build"]


def test_pythons_keywords_are_names_and_each_source_keeps_its_line():
    text = "class = 'a'\nlibrary('l', [ # note\n  class + '.cu',\n  'b.cu',\n])"
    sources = evaluated(project(text), {}, ["a.cu", "b.cu"]).targets[0].sources
    assert ([word.text for word in sources], sources[1].line) == (["a.cu", "b.cu"], 5)


def test_settings_libraries_refusals_and_absent_folders():
    text = """cc = meson.get_compiler('c')
        conf = configuration_data()
        conf.set('USE_X', get_option('x'))
        library('l', meson.current_source_dir() / 'a.cu', dependencies: cc.find_library('cublas'))
        subdir('absent')
        if get_option('x')
          error('no')
        endif"""
    build = evaluated(project(text), {}, ["a.cu"])
    assert [word.text for word in (*build.targets[0].sources, *build.targets[0].links)] == [
        "a.cu",
        "-lcublas",
    ]
    assert [(flag.text, flag.off[0].switch) for flag in build.flags] == [("-DUSE_X", "x")]
    assert (list(build.not_understood), build.refusals) == ([("meson.build", 6)], [])
    assert evaluated(project(text), {"x": "ON"}).refusals == [("meson.build", 8, ("x",))]
