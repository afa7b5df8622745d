"""The real cmake judges the evaluator: what is sure must be so, and what is so must be sure or marked unsure."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from fnmatch import fnmatchcase
from types import SimpleNamespace

import pytest

from cmake_projects import SOURCES, Project
from hipest.builds.evaluate import Builds
from hipest.builds.record import option_values
from hipest.extract.notes import read_notes
from hipest.rules.load import load_rules

pytestmark = pytest.mark.skipif(
    not (shutil.which("cmake") and shutil.which("make")), reason="needs cmake and make"
)
RULES = load_rules()
FIRST, _, COUNT = os.environ.get("HIPEST_CMAKE_SEEDS", "30").rpartition("+")
SEEDS = range(int(FIRST or 0), int(FIRST or 0) + int(COUNT))
"""`HIPEST_CMAKE_SEEDS=500` gives more, and `1000+500` gives others."""
# No compiler runs, so none is looked for.
QUICK = [
    f"-DCMAKE_{language}_COMPILER{setting}"
    for language in ("C", "CXX")
    for setting in ("=/bin/true", "_ID_RUN=1", "_FORCED=1", "_ID=GNU", "_VERSION=4.0")
]


def by_cmake(project, root):
    """Its facts, or None if cmake refuses the project."""
    for path, text in (dict.fromkeys(SOURCES, "") | project.files).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    out = root.parent / "out"
    switches = [f"-D{name}={value}" for name, value in project.switches.items()]
    command = ["cmake", "-S", root, "-B", out, "-GUnix Makefiles", "-DCMAKE_EXPORT_COMPILE_COMMANDS=1"]
    if subprocess.run([*command, *QUICK, *switches], capture_output=True, check=False).returncode:
        return None
    facts = set()
    for entry in json.loads((out / "compile_commands.json").read_text()):
        target = re.search(r"(\w+)\.dir/", entry["command"])[1]
        place = f"{target} {os.path.relpath(entry['file'], root)}"
        words = shlex.split(re.sub(r"-D +", "-D", entry["command"]).replace(f"{root}/", ""))
        facts |= {f"source {place}", *(f"flag {place} {word}" for word in words if word[:2] in ("-D", "-I"))}
    needs = defaultdict(list)
    for goal, needed in re.findall(r"(?m)^((?:\w+/)*all): (\S+)", (out / "CMakeFiles/Makefile2").read_text()):
        needs[goal].append(needed)
    goals = ["all"]
    for goal in goals:
        goals += needs[goal]
    return facts | {f"default {found[1]}" for goal in goals if (found := re.search(r"(\w+)\.dir/", goal))}


def by_hipest(project, root):
    """The facts that are sure, and patterns for those that may hold."""
    notes = {path: read_notes(text, "cmake", RULES, None) for path, text in project.files.items()}
    tree = SimpleNamespace(root=root, prefix="", is_past=False, starts=[""], has=lambda _: False)
    build = Builds(tree, [*project.files, *SOURCES], notes, None, RULES).evaluate(project.switches)
    if build.tops["CMakeLists.txt"]:  # lists that double in loops take too many steps
        return set(), {"*"}
    sure, maybe = set(), set()
    for target in (target for target in build.targets if not target.off and target.top == "CMakeLists.txt"):
        sources = [word for word in target.sources if not word.off]
        if target.default:
            is_sure = all(word.sure for word in sources) and "**" not in target.name
            (sure if is_sure else maybe).add(f"default {target.name}")
        if target.opaque:
            maybe |= {f"source {target.name} *", f"flag {target.name} *"}
        for source in sources:
            (sure if source.sure else maybe).add(f"source {target.name} {source.text}")
            flags = [
                flag for flag in (*target.flags, *target.source_flags.get(source.text, ())) if not flag.off
            ]
            maybe |= {f"flag {target.name} {source.text} *" for flag in flags if flag.text.startswith("**")}
            for option in ("-D", "-I"):
                for flag in option_values(flags, option):
                    is_sure = source.sure and flag.sure and "**" not in flag.text
                    (sure if is_sure else maybe).add(f"flag {target.name} {source.text} {option}{flag.text}")
    return sure, maybe


def compared(seed, folder):
    """None if cmake refuses it. Else the facts that are wrong, and whether any is in doubt."""
    project, root = Project(seed), folder / "project"
    if (real := by_cmake(project, root)) is None:
        return None
    sure, maybe = by_hipest(project, root)
    patterns = [pattern for pattern in maybe if "*" in pattern]
    missed = (fact for fact in real - sure - maybe if not any(fnmatchcase(fact, each) for each in patterns))
    wrong = [*(f"made up: {fact}" for fact in sure - real), *(f"missed: {fact}" for fact in missed)]
    return sorted(wrong), sure != real


def test_generated_builds_agree_with_cmake_or_are_marked_unsure(tmp_path):
    outcomes = {seed: outcome for seed in SEEDS if (outcome := compared(seed, tmp_path / str(seed)))}
    wrong = {seed: facts[:3] for seed, (facts, _) in outcomes.items() if facts}
    exact = sum(not (facts or in_doubt) for facts, in_doubt in outcomes.values())
    print(
        f"{len(outcomes)} builds: {exact} agree, {len(outcomes) - exact - len(wrong)} unsure, {len(wrong)} wrong"
    )
    assert not wrong
    # Or calling everything unsure would pass.
    assert len(outcomes) > 0.7 * len(SEEDS) and exact > 0.5 * len(outcomes)
