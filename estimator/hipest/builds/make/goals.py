"""The second of make's two phases: from the rules to the commands that make each goal.

Each goal gets its rules as make would choose them, and its recipes are expanded under the variables that
hold for it. A goal that is no object file or generated source is a target of the build, and has the
sources that it compiles itself and those of the objects that it needs.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

from hipest.builds.commands import Call, Step, Steps, calls_in, is_open
from hipest.builds.interpreter import Context
from hipest.builds.make.makefile import Makefile, Rule, Setting, built_in, plain_path
from hipest.builds.make.text import Text, first_word, spaced, split, stem_of, words_of
from hipest.builds.record import Word
from hipest.builds.variables import holds, likeliest, under
from hipest.model.notes import UNKNOWN

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_LIBRARY = re.compile(r"\.(?:a|so|lib|dll|dylib|mex\w*)\b")
_IDLE = re.compile(r"[\s@-]*(?:echo|mkdir|rm|\$\(RM\))\s[^;&|]*")
_LONGEST_CHAIN = 4
_DEEPEST_MAKE = 12


class _Way(NamedTuple):
    """A rule as it applies to one goal."""

    rule: Rule
    place: Word
    stem: str
    needs: list[Word]
    order_only: list[Word]


class _Run(NamedTuple):
    """A start of make: on which file, in which folder, and with which variables on its command line."""

    path: str
    folder: str
    variables: tuple[tuple[str, tuple[Word, ...]], ...] = ()


_Key = tuple[str, tuple[Setting, ...]]
"""A goal, and the variables that it inherits from the goals that need it."""


@dataclass
class _Goal:
    place: Word
    needs: list[tuple[_Key, Word]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    runs: list[tuple[_Run, list[str], Word]] = field(default_factory=list)
    """Each further make that it starts, with the goals asked for and the call's place."""


class _Rules:
    """Chooses the rules for a goal."""

    def __init__(self, makefile: Makefile) -> None:
        self._make = makefile
        self.explicit: dict[str, list[tuple[Word, Rule]]] = defaultdict(list)
        self.patterns: list[tuple[Word, Rule]] = []
        for rule in makefile.rules:
            for goal in rule.goals:
                is_pattern = "%" in goal.text and not rule.pattern
                (self.patterns if is_pattern else self.explicit[goal.text]).append((goal, rule))
        self._phony = {word.text for word in self._listed(".PHONY") if not word.off}
        self._mentioned = {word.text for rule in makefile.rules for word in rule.needs if not word.off}
        self._take_suffix_rules()
        self._drop_replaced_patterns()
        self.own_patterns = [*self.patterns]
        for name, _, _, needs, recipe in built_in(makefile.words.make.rules):
            rule = Rule(Word(""), [], [Word(needs.strip())], recipe=[Word(recipe)])
            self.patterns.append((Word(name), rule))
        folders = words_of(makefile.expander.expand("$(subst :, ,$(VPATH))"))
        self._search_paths = [*makefile.search_paths, *(("%", folder) for folder in folders)]
        self.used: set[Rule] = set()

    def _listed(self, special: str) -> list[Word]:
        return [word for _, rule in self.explicit.get(special, ()) for word in words_of(rule.needs)]

    def _take_suffix_rules(self) -> None:
        """`.cu.o:` is `%.o: %.cu`."""
        suffixes = {*self._make.words.make.suffixes, *(word.text for word in self._listed(".SUFFIXES"))}
        for name in [name for name in self.explicit if re.fullmatch(r"(?:\.[^./]*){1,2}", name)]:
            source, made = name[: name.rfind(".")] or name, name[name.rfind(".") :] if "." in name[1:] else ""
            for goal, rule in self.explicit.pop(name):
                if source in suffixes and made in (*suffixes, ""):
                    pattern = Rule(rule.place, [], [Word(f"%{source}")], recipe=rule.recipe)
                    self.patterns.append((goal._replace(text=f"%{made}"), pattern))

    def _drop_replaced_patterns(self) -> None:
        kept: dict[tuple[str, ...], list[tuple[Word, Rule]]] = {}
        for goal, rule in self.patterns:
            key = goal.text, *(word.text for word in words_of(rule.needs) if not word.off)
            earlier = kept.pop(key, [])
            kept[key] = [*(each for each in earlier if each[0].off or not holds(goal)), (goal, rule)]
        self.patterns = [each for same in kept.values() for each in same if each[1].recipe]

    def ways(self, name: str) -> list[_Way]:
        """All its explicit rules, and the pattern rules that stand in for a missing recipe."""
        ways = []
        for goal, rule in self.explicit.get(name, ()):
            stem = stem_of(rule.pattern, name) if rule.pattern else posixpath.splitext(name)[0]
            ways.append(self._way(rule, goal, name, stem or "", "" if rule.pattern else None))
        has_recipe = any(way.rule.recipe and holds(way.place) for way in ways)
        if has_recipe or name in self._phony or self._is_file(name):
            return ways
        implicit = list(self._implicit(name, ()))
        self.used.update(way.rule for way in implicit)
        is_needed = not any(way.rule.recipe and not way.place.off for way in ways)
        return [*(way._replace(place=under(Word("", sure=is_needed), way.place)) for way in implicit), *ways]

    def _way(self, rule: Rule, goal: Word, name: str, stem: str, folder: str | None) -> _Way:
        """`folder` is what a pattern without a slash left out of the name. With None, `%` is no wildcard."""
        make, needs = self._make, rule.needs
        make.spend(1 + len(needs) // 2)
        if folder is not None:
            filled = "$*" if rule.expands_twice else stem
            needs = [
                w._replace(text=folder + w.text.replace("%", filled, 1)) if "%" in w.text else w
                for w in needs
            ]
        if rule.expands_twice and any("$" in word.text for word in needs):
            with make.expander.bound({"@": [Word(name)], "*": [Word(stem)]}):
                needs = make.expander.expand("".join(word.text for word in needs if not word.off), goal)
        lists: list[list[Word]] = [[], []]
        after_bar = 0
        for word in words_of(needs):
            for text in re.split(r"(\|)", word.text) if "|" in word.text else [word.text]:
                after_bar |= text == "|" and not word.off
                lists[after_bar] += [word._replace(text=plain_path(text))] if text.strip("|") else []
        return _Way(rule, goal, (folder or "") + stem, *lists)

    def _implicit(self, name: str, chain: tuple[Rule, ...]) -> Iterator[_Way]:
        """The pattern rule that make chooses, and those that it might if the tests came out otherwise."""
        self._make.spend(1 + len(self.patterns) // 8)
        ways = []
        for goal, rule in (pair for pair in self.patterns if pair[1] not in chain):
            folder = "" if "/" in goal.text else name[: name.rfind("/") + 1]
            if stem := stem_of(goal.text, name[len(folder) :]):
                ways.append(self._way(rule, goal, name, stem, folder))
        is_specific = name.endswith(self._make.files.code_endings) or any(w.place.text != "%" for w in ways)
        if chain or is_specific:
            ways = [way for way in ways if way.place.text != "%" or way.rule.is_double_colon]
        ways.sort(key=lambda way: len(way.stem))
        is_found, sure = False, True
        for may_chain in (False, True):
            for way in [way for way in ways if way.place.off or not is_found]:
                inner = (*chain, way.rule) if may_chain and not way.rule.is_double_colon else None
                if (way.place.off or not is_found) and (possible := self._possible(way, inner)):
                    ways.remove(way)
                    yield possible._replace(place=under(Word("", sure=sure), possible.place))
                    is_found |= holds(possible.place)
                    sure &= bool(way.place.off) or is_found

    def _possible(self, way: _Way, chain: tuple[Rule, ...] | None) -> _Way | None:
        """None unless its prerequisites exist or can be made. Those in doubt are dropped if they cannot."""

        def can_be_had(word: Word) -> bool:
            name = word.text
            is_foreign = not name.endswith(self._make.files.source_endings) and way.stem not in name
            is_named = name in self.explicit or name in self._mentioned
            if is_foreign or is_named or is_open(name) or self.found(word):
                return True
            return bool(chain and len(chain) < _LONGEST_CHAIN and any(self._implicit(name, chain)))

        had = [word for word in way.needs if can_be_had(word)]
        if any(holds(word) for word in way.needs if word not in had) or (way.needs and not had):
            return None
        return way._replace(needs=had, place=under(likeliest(had), way.place))

    def _is_file(self, name: str) -> bool:
        return self._make.files.has(self._make.files.scan_path(self._make.folder, name))

    def found(self, word: Word) -> list[Word]:
        """The files that a prerequisite names, as a recipe gets them: `VPATH` may lead elsewhere."""
        make = self._make
        if is_open(word.text):  # a name that is not known does not stand for every file with its ending
            return []
        if "*" in word.text:
            return [w._replace(text=make.files.relative(w.text, make.folder)) for w in make.paths(word)]
        if self._is_file(word.text):
            return [word]
        make.spend(len(self._search_paths) // 2)
        paths = (
            under(folder, word)._replace(text=f"{folder.text.rstrip('/')}/{word.text}")
            for pattern, folder in self._search_paths
            if stem_of(pattern, word.text) is not None and not (folder.off and UNKNOWN in folder.text)
        )
        return list(first_word(path for path in sorted(paths, key=lambda w: bool(w.off)) if make.paths(path)))


class _Goals:
    """What one run of make would do."""

    def __init__(self, makefile: Makefile, run: _Run, begun: set[_Run], depth: int) -> None:
        self._make, self._run, self._begun, self._depth = makefile, run, begun, depth
        self._rules, self._steps = _Rules(makefile), Steps(makefile)
        self._goals: dict[_Key, _Goal] = {}
        self._alike: dict[tuple[Word, tuple[Setting, ...]], tuple[Call, Step]] = {}
        self._settings: dict[str, list[Setting]] = defaultdict(list)
        for setting in makefile.settings:
            self._settings["%" if "%" in setting.goal.text else plain_path(setting.goal.text)].append(setting)
        self._step_endings = (*makefile.words.tools.objects, *makefile.files.code_endings, ".d")

    def record(self, asked: Sequence[str], by_default: bool, is_alone: bool) -> None:
        """`asked` are the goals on the command line; "" is none. With `is_alone`, no others count."""
        first = self._make.expander.expand("$(.DEFAULT_GOAL)")
        starts = [Word(name) for name in asked if name]
        starts += [*words_of(first), Word("all", sure=False)] if "" in asked else []
        default = self._reach(((plain_path(word.text), ()), word) for word in starts)
        others: dict[_Key, Word] = {}
        # In rounds, so that a step is a goal of its own only if nothing needs it.
        products = [name for name in self._rules.explicit if not name.endswith(self._step_endings)]
        rounds = [] if is_alone else [products, self._pattern_goals(), self._rules.explicit]
        for names in rounds:
            reached = {name for name, _ in (*default, *others)}
            others = self._reach(((name, ()), Word("")) for name in names if name not in reached) | others
        goals = default | {key: way_in for key, way_in in others.items() if key not in default}
        unasked = [self._reach([((plain_path(word.text), ()), word)]) for word in words_of(first)]
        of_all = self._reach([(("all", ()), Word("all"))]) if "" in asked and not self._depth else {}
        for key, way_in in goals.items():
            for step in self._goals[key].steps:
                self._steps.note(step, way_in)
            if not key[0].endswith(self._step_endings):
                needs_all = key in of_all and any(key not in reached for reached in unasked)
                self._add_target(key, way_in, by_default and key in default, needs_all)
        steps = (step for key in default if by_default for step in self._goals[key].steps)
        for step in {id(step.options): step for step in steps}.values():
            words = (word for word in chain(step.tools, *step.options) if not word.off)
            self._make.build.default_lines.update((word.file, word.line) for word in words)
        self._note_the_rest()
        self._descend(goals, default if by_default else {})

    def _pattern_goals(self) -> Iterator[str]:
        """Programs and converted sources that only a pattern names, as in `%_hip: %.cu`."""
        for goal, rule in self._rules.own_patterns:
            is_code = goal.text.endswith((*self._make.files.code_endings, "/%"))
            if rule not in self._rules.used and (is_code or not goal.text.endswith(self._step_endings)):
                for need in words_of(rule.needs)[:1]:
                    found = self._rules.found(need._replace(text=need.text.replace("%", "*", 1)))
                    paths = (path for path in found if path.text.endswith(self._step_endings))
                    stems = (stem_of(need.text, path.text) for path in paths)
                    yield from (goal.text.replace("%", stem, 1) for stem in stems if stem)

    def _reach(
        self, starts: Iterable[tuple[_Key, Word]], goes_through: Callable[[str], bool] = bool
    ) -> dict[_Key, Word]:
        """The goals that these need, each with the tests on the likeliest way to it."""
        reached: dict[_Key, Word] = {}
        pending = list(starts)
        for key, way_in in pending:
            best = reached.get(key)
            if best is None or (not way_in.off, way_in.sure) > (not best.off, best.sure):
                reached[key] = way_in
                needs = self._goal(key).needs
                self._make.spend(1 + len(needs))
                pending += [(need, under(way_in, word)) for need, word in needs if goes_through(need[0])]
        return reached

    def _goal(self, key: _Key) -> _Goal:
        if key not in self._goals:
            name, inherited = key
            ways, own = self._rules.ways(name), self._settings_of(name)
            goal = self._goals[key] = _Goal(likeliest(way.place for way in ways if way.place.file))
            passed_on = tuple(dict.fromkeys([*inherited, *(s for s in own if "private" not in s.modifiers)]))
            for way in ways:
                needs = (under(way.place, word) for word in (*way.needs, *way.order_only))
                goal.needs += [((word.text, passed_on), word) for word in needs]
            with self._make.variables.apart():
                for each in (*inherited, *own):
                    self._make.spend(3)
                    step = partial(self._make.expander.assign_for_goal, *each[1:])
                    self._make.expander.under(each.goal, step)
                for way, needs_of_way in self._recipes(ways):
                    self._follow(goal, name, (*inherited, *own), way, needs_of_way)
        return self._goals[key]

    def _settings_of(self, name: str) -> list[Setting]:
        """The variables that hold for a goal. Those of the least specific pattern come first."""
        self._make.spend(len(self._settings["%"]) // 4)
        matching = [each for each in self._settings["%"] if stem_of(plain_path(each.goal.text), name)]
        return [*sorted(matching, key=lambda each: len(each.goal.text)), *self._settings.get(name, ())]

    def _recipes(self, ways: list[_Way]) -> Iterator[tuple[_Way, list[Word]]]:
        """The last recipe replaces those before it. Its own prerequisites come first."""
        is_replaced, sure = False, True
        for way in (way for way in reversed(ways) if way.rule.recipe):
            if way.rule.is_double_colon and "%" not in way.place.text:
                yield way, way.needs
            elif way.place.off or not is_replaced:
                self._make.spend(len(ways))
                others = (each for each in ways if each is not way and "%" not in each.place.text)
                needs = [*way.needs, *(under(each.place, word) for each in others for word in each.needs)]
                yield way._replace(place=under(Word("", sure=sure), way.place)), needs
                is_replaced |= holds(way.place)
                sure &= bool(way.place.off) or is_replaced

    def _follow(
        self, goal: _Goal, name: str, settings: tuple[Setting, ...], way: _Way, needs: list[Word]
    ) -> None:
        make = self._make
        files = [path for word in needs for path in self._rules.found(word) or [word]]
        once = spaced({(word.text, word.off, word.sure): word for word in files}.values())
        automatic = {"@": [Word(name)], "*": [Word(way.stem)], "<": list(first_word(files)), "^": once}
        automatic |= {"?": once, "+": spaced(files), "|": spaced(way.order_only)}
        for line in (line for line in way.rule.recipe if not _IDLE.fullmatch(line.text)):
            place = under(way.place, line)
            written = line if line.file else goal.place  # a built-in recipe is in no file
            make.file, make.line = written.file, written.line
            with make.expander.bound(automatic), make.under(place.off, place.sure):
                for call, step in self._calls(line, settings, automatic):
                    if call.program in ("make", "gmake"):
                        self._sub_make(goal, call, under(call.words[0], place))
                    else:
                        goal.steps.append(self._steps.add(step._replace(place=place)))

    def _calls(
        self, line: Word, settings: tuple[Setting, ...], automatic: Mapping[str, Text]
    ) -> list[tuple[Call, Step]]:
        """Most recipes differ from goal to goal only in `$<` and `$@`, so the rest of them is read once."""
        make, files = self._make, [*automatic["<"], *automatic["@"]]
        paths = [word._replace(text=make.files.scan_path(make.folder, word.text)) for word in files]
        if len(paths) == 2 and (line, settings) in self._alike:
            call, step = self._alike[line, settings]
            return [(call, step._replace(inputs=[paths[0], *step.inputs], output=paths[1].text))]
        make.expander.automatic_uses = 0
        text = make.expander.expand(re.sub(r"\\\n\t?", "", line.text))
        calls = [(call, self._steps.read(call)) for call in calls_in(text, make.folder, make)]
        if len(calls) == 1 and len(paths) == make.expander.automatic_uses == 2:
            call, step = calls[0]
            if paths[0] in step.inputs and step.output == paths[1].text:
                others = [word for word in step.inputs if word != paths[0]]
                self._alike[line, settings] = call, step._replace(inputs=others)
        return calls

    def _sub_make(self, goal: _Goal, call: Call, place: Word) -> None:
        make, folders, names, asked = self._make, list[Word](), [*_NAMES], []
        variables = dict(self._run.variables)
        waiting = ""
        for word in call.words[1:]:
            text = waiting + word.text.replace("--directory", "-C").replace("--file", "-f")
            option, argument = text[:2], text[2:].lstrip("=")
            name, is_set, value = text.partition("=")
            waiting = waiting if word.off else text if text in ("-C", "-f") else ""
            if option == "-C" and argument:
                folders.append(word._replace(text=argument))
            elif option == "-f" and argument:
                names = [argument]
            elif word.off or text.startswith("-") or text.isdecimal():
                continue
            elif is_set:
                variables[name.rstrip(":")] = tuple(split(word._replace(text=value)))
            else:
                asked.append(text)
        for folder in folders or [Word(".")]:
            start = make.files.absolute(call.folder, folder.text)
            paths = (make.scripts(folder._replace(text=posixpath.join(start, name))) for name in names)
            for path in next(filter(None, paths), [folder._replace(text="")]):
                inner = path.text[: path.text.rfind("/") + 1]
                inner = inner if "*" in start else make.files.folder_path(start)
                run = _Run(path.text, inner, tuple(sorted(variables.items())))
                if run == self._run:
                    goal.needs += [((plain_path(name), ()), place) for name in asked]
                else:
                    goal.runs.append((run, asked or [""], under(path, place)))

    def _add_target(self, key: _Key, way_in: Word, is_default: bool, needs_all: bool) -> None:
        goal = self._goals[key]
        parts = self._reach([(key, Word(""))], lambda name: name.endswith(self._step_endings))
        steps = [(step, word) for part, word in parts.items() for step in self._goals[part].steps]
        kind: Literal["library", "program"] = "library" if _LIBRARY.search(key[0]) else "program"
        place = under(way_in, goal.place)
        target = self._steps.target(self._shown(place._replace(text=key[0])), kind, steps)
        for part, word in parts.items():
            if part[0].endswith(self._make.words.tools.objects) and not self._goals[part].steps:
                target.sources += self._steps.guessed_sources(word._replace(text=part[0]))
        for need, word in (need for part in parts for need in self._goals[part].needs):
            target.opaque |= is_open(need[0]) and not word.off
        if target.sources:
            target.default, target.needs_all = is_default, needs_all
            linked = (word for need, word in goal.needs if need not in parts and self._goal(need).steps)
            target.links += map(self._shown, linked)
            self._make.build.targets.append(target)

    def _shown(self, goal: Word) -> Word:
        return goal._replace(text=self._make.files.scan_path("", goal.text)) if goal.text[:1] == "/" else goal

    def _descend(self, goals: Mapping[_Key, Word], default: Mapping[_Key, Word]) -> None:
        calls: dict[_Run, list[tuple[list[str], Word, bool]]] = defaultdict(list)
        for key, way_in in goals.items():
            for run, asked, place in self._goals[key].runs:
                calls[run].append((asked, under(way_in, place), key in default))
        for run, found in calls.items():
            if run in self._begun or run.path in self._make.context.taken or self._depth > _DEEPEST_MAKE:
                continue
            found = [call for call in found if call[2]] or found
            outer, place, by_default = self._make, likeliest(place for _, place, _ in found), found[0][2]
            inner = Makefile(outer.context, outer.top, run.folder, {n: [*text] for n, text in run.variables})
            _, inner.file, inner.line, inner.off, inner.sure = outer.here([place])[0]
            inner.is_whole, is_alone = outer.is_whole, run.path in outer.build.files
            self._begun.add(run)
            if run.path:
                inner.read(run.path, self._exported())
                asked = [name for names, _, _ in found for name in names]
                _Goals(inner, run, self._begun, self._depth + 1).record(asked, by_default, is_alone)
            elif by_default:
                inner.does_not_follow("it runs make on a file that the scan lacks")

    def _exported(self) -> dict[Word, Text]:
        make = self._make
        names = [
            word._replace(text=name)
            for word in make.exported
            for name in (make.variables.names() if word.text == "%" else [word.text])
            if word.off == make.off and name.isidentifier() and name != "MAKEFILE_LIST"
        ]
        values = make.expander.values(name.text for name in names)
        return {name: values[name.text] for name in names if name.text in values}

    def _note_the_rest(self) -> None:
        """Where the rules that use them may be in a file that the scan lacks, all variables count."""
        make = self._make
        if not make.is_whole or not make.rules:
            values = make.expander.values(name for name in make.variables.names() if name.isidentifier())
            self._steps.note_unused(word for value in values.values() for word in words_of(value))


def evaluate_make(context: Context, top: str) -> None:
    run = _Run(top, top[: top.rfind("/") + 1])
    makefile = Makefile(context, top, run.folder, {})
    makefile.read(top, {})
    _Goals(makefile, run, {run}, 0).record([""], by_default=True, is_alone=False)
