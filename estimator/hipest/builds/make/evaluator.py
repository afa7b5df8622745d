"""Evaluates a Makefile: which programs and libraries its rules make, and from what."""

import posixpath
import re
from dataclasses import dataclass, field

from hipest.builds.interpreter import Context
from hipest.builds.make.values import MakeValues
from hipest.builds.record import BuildTarget, Off, Word
from hipest.model.notes import UNKNOWN, Command

_OBJECTS = (".o", ".obj", ".lo", ".cuo", ".ptx", ".cubin", ".fatbin")
_LIBRARY = re.compile(r"\.(?:a|so|lib|dll|dylib|mex\w*)\b")
_SPECIAL = re.compile(r"\.\w")
_COMPILERS = {"nvcc": "CUDA", "hipcc": "HIP"}


@dataclass
class _Rule:
    goals: list[Word]
    needs: list[Word]
    recipe: list[Word] = field(default_factory=list)
    """Each line as written at first, and its words once the whole file is read."""


class Make(MakeValues):
    def __init__(self, context: Context, top: str) -> None:
        super().__init__(context, top)
        self._rules: list[_Rule] = []
        self._goals: dict[str, _Rule] = {}
        """All the rules for each goal, as one."""

    def evaluate(self) -> None:
        path = self.file
        self.variables.set("CURDIR", [Word(self.files.absolute(self.folder))])
        self.variables.set("MAKEFILE_LIST", [Word(self.files.absolute(path))])
        self.variables.set("MAKE", [Word("make")])
        self.run_file(path)
        for rule in self._rules:
            rule.recipe = [word for line in rule.recipe for word in self._recipe(line)]
        held = [word for name in self.variables.names() for word in self.lookup(name) or ()]
        used = [word for rule in self._rules for word in rule.recipe]
        self.build.flags += self.compiler_flags(word._replace(sure=False) for word in _flags(held))
        self.build.named += [source for word in held + used for source in self._sources(word)]
        languages = ((word, _COMPILERS.get(posixpath.basename(word.text))) for word in used)
        self.build.languages += [word._replace(text=name) for word, name in languages if name]
        self._add_targets()
        if any(word.text.lstrip("@+") == "make" for word in used):
            self._descend([*used, *(word for rule in self._rules for word in rule.goals)])

    def execute(self, command: Command) -> None:
        name, arguments = command.name, command.arguments
        if name == "recipe":
            for rule in self._rules[-1:]:
                rule.recipe += self.here([Word(arguments[0], self.file, self.line)])
        elif name == "rule":
            self._rules.append(
                _Rule(*(self.here(w for w in self.expand(text) if w.text) for text in arguments))
            )
        elif name == "include":
            self._include(self.expand("".join(arguments)))
        elif name == "target-variable":
            self.build.flags += self.compiler_flags(
                w._replace(sure=False) for w in _flags(self.expand(arguments[0]))
            )
        else:
            self._assign(arguments[0], name, arguments[1])

    def _assign(self, name: str, operator: str, text: str) -> None:
        name = "".join(word.text for word in self.expand(name))
        if operator == "?=" and self.words.opposite(text):
            self.declare(name, text)
        if operator == "+=":
            self.variables.append(name, self.written(text))
        elif operator == "!=":
            self.variables.set(name, self.expand(f"$(shell {text})"))
        elif operator.startswith(":"):
            self.variables.set(name, self.expand(text))
        elif operator == "=" or all(word.off for word in self.variables.get(name) or ()):
            self.variables.set(name, self.written(text))

    def _include(self, names: list[Word]) -> None:
        for name in (name for name in names if not name.text.endswith((".d", ".dep"))):
            found = self.scripts(name)
            if name.off:
                continue
            self.is_whole &= bool(found or self.off)
            for path in found if UNKNOWN not in name.text or len(found) == 1 else ():
                self.run_file(path.text)

    def _recipe(self, line: Word) -> list[Word]:
        self.file, self.line = line.file, line.line
        with self.under(line.off, line.sure):
            return self.here(word for word in self.expand(line.text) if word.text)

    def _sources(self, word: Word) -> list[Word]:
        if word.text.startswith("-") or "%" in word.text or word.text.rpartition(".")[0].endswith(UNKNOWN):
            return []
        if not word.text.endswith((*_OBJECTS, *self.files.source_endings)):
            return []
        found = [] if word.text.endswith(_OBJECTS) else self.paths(word)  # VPATH may lead elsewhere
        found = found or [word._replace(text=path) for path in self.files.sources_of(self.folder, word.text)]
        self.spend(len(found))
        return found

    def _add_targets(self) -> None:
        for rule in self._rules:
            for goal in rule.goals:
                self.spend(1 + (len(rule.needs) + len(rule.recipe)) // 4)
                needs = (
                    [word._replace(off=word.off or goal.off) for word in rule.needs]
                    if goal.off
                    else rule.needs
                )
                made = self._goals.setdefault(goal.text, _Rule([], []))
                made.goals.append(goal)
                made.needs += needs
                made.recipe += rule.recipe
        by_pattern = [
            flag for name, rule in self._goals.items() if "%" in name for flag in _flags(rule.recipe)
        ]
        default = self._default_goals()
        for name, rule in self._goals.items():
            is_step = "%" in name or _SPECIAL.match(name) or name.endswith((*_OBJECTS, ".d"))
            if not is_step and (target := self._target(rule, by_pattern)).sources:
                target.default, target.off = name in default, target.off or default.get(name, ())
                self.build.targets.append(target)

    def _target(self, rule: _Rule, by_pattern: list[Word]) -> BuildTarget:
        goal = min(rule.goals, key=lambda goal: len(goal.off))
        objects = [word for word in rule.needs if word.text.endswith(_OBJECTS)]
        steps = [(word, self._goals[word.text]) for word in objects if word.text in self._goals]
        named = [
            *rule.needs,
            *(word for word in rule.recipe if word.text.endswith(self.files.source_endings)),
        ]
        named += [word._replace(off=made.off or word.off) for made, step in steps for word in step.needs]
        flags = _flags([*rule.recipe, *(word for _, step in steps for word in step.recipe)])
        flags += by_pattern if objects else []
        self.spend(len(named) + len(flags))
        return BuildTarget(
            name=goal.text,
            kind="library" if _LIBRARY.search(goal.text) else "program",
            file=goal.file,
            line=goal.line,
            top=self.top,
            off=goal.off,
            sources=[source for word in named for source in self._sources(word)],
            opaque=any(posixpath.splitext(word.text)[0].endswith(UNKNOWN) for word in rule.needs),
            flags=self.compiler_flags(dict.fromkeys(flags)),
            links=[word for word in rule.needs if word.text in self._goals],
        )

    def _default_goals(self) -> dict[str, Off]:
        """What `make` and `make all` lead to, each with what keeps it out, if anything does."""
        first = [word.text for word in self.lookup(".DEFAULT_GOAL") or ()]
        first = first or [name for name in self._goals if "%" not in name and not _SPECIAL.match(name)][:1]
        reached: dict[str, Off] = {}
        pending: list[tuple[str, Off]] = [(name, ()) for name in (*first, "all")]
        while pending:
            name, off = pending.pop()
            if name not in reached or (reached[name] and not off):
                reached[name] = off
                pending += [(w.text, off or w.off) for w in self._goals.get(name, _Rule([], [])).needs]
        return reached

    def _descend(self, words: list[Word]) -> None:
        """Into the folders that a Makefile names, if it runs `make`."""
        for word in sorted(words, key=lambda word: len(word.off)):
            folder = self.files.scan_path(self.folder, word.text.removeprefix("-C").strip(";"))
            for path in (
                posixpath.normpath(f"{folder}/{name}") for name in ("Makefile", "makefile", "GNUmakefile")
            ):
                if self.context.scripts.get(path) and not (
                    path in self.build.files or path in self.context.taken
                ):
                    inner = Make(self.context, path)
                    inner.top, inner.off, inner.is_whole = self.top, self.off + word.off, False
                    inner.evaluate()


def _flags(words: list[Word]) -> list[Word]:
    taking = ("-D", "-I", "-include", "-isystem", "-Xcompiler", "-x", "-std")
    return [
        w
        for before, w in zip([Word(""), *words], words, strict=False)
        if w.text.startswith("-") or before.text in taking
    ]
