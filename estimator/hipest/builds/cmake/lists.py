"""The commands of CMake that set variables. One that is not followed leaves its result unknown."""

import posixpath
import re
from collections.abc import Callable, Sequence

from hipest.builds.cmake.values import CACHE, PARENT, CMakeValues
from hipest.builds.record import Word
from hipest.model.notes import UNKNOWN, Command

_CASES: dict[str, Callable[[str], str]] = {"TOUPPER": str.upper, "TOLOWER": str.lower, "STRIP": str.strip}
_PATH_PARTS: dict[str, Callable[[str], str]] = {
    "NAME": posixpath.basename,
    "NAME_WE": lambda path: posixpath.basename(path).partition(".")[0],
    "DIRECTORY": posixpath.dirname,
    "PATH": posixpath.dirname,
}


def plain_pattern(pattern: str) -> re.Pattern[str] | None:
    """A project's regular expression, if it is too simple to take long on a path."""
    pattern = pattern.replace("\\\\", "\\").removeprefix(".*").removesuffix(".*")
    if (
        len(re.findall(r"[*+?{|]", pattern)) > 6
        or len(re.findall(r"[*+{]", pattern)) > 2
        or re.search(r"\)[*+{]|\[\[|--|&&|~~|\|\|", pattern)
    ):
        return None
    try:
        return re.compile(pattern)
    except re.error:
        return None


class CMakeLists(CMakeValues):
    def forget(self, *names: str) -> None:
        for name in names:
            self.variables.set(name, [self.word(UNKNOWN)])

    def assign(self, command: Command) -> None:
        """`set`, which is given its arguments as written because most uses of it add to a list."""
        name = "".join(word.text for word in self.expand(command.arguments[:1]))
        given = list(command.arguments[1:])
        if "CACHE" in given:
            words = self.expand(given[: given.index("CACHE")])
            if {"FORCE", "INTERNAL"} & set(given):
                self.variables.set(CACHE + name, words)
            else:
                self.cache(name, words)
        elif given[-1:] == ["PARENT_SCOPE"]:
            self.variables.set(PARENT + name, self.expand(given[:-1]))
        elif given[:1] == [f"${{{name}}}"] and name in self.variables:
            self.variables.append(name, self.expand(given[1:]))
        else:
            self.variables.set(name, self.expand(given))
        if re.fullmatch(r"(?:CMAKE|CUDA|HIP)_\w+_FLAGS", name):
            self.share_flags(self.expand([text.replace(f"${{{name}}}", "") for text in given]))
        elif re.fullmatch(r"CMAKE_\w+_STANDARD", name):
            self.share_flags(
                [w._replace(text=f"-std=c++{w.text}") for w in self.expand(given[:1]) if "_C_" not in name]
            )

    def share_flags(self, words: Sequence[Word]) -> None:
        self.build.flags += self.compiler_flags(
            w._replace(text=flag) for w in words for flag in w.text.split()
        )

    def cache(self, name: str, words: Sequence[Word]) -> None:
        self.declare(name, ";".join(word.text for word in words if not word.off))
        if not any(not word.off for word in self.variables.get(CACHE + name) or ()):
            self.variables.set(CACHE + name, words)

    def do_option(self, name: Word, *rest: Word) -> None:
        self.cache(name.text, rest[1:] or [self.word("OFF")])

    def do_cmake_dependent_option(self, name: Word, _help: Word, default: Word, *rest: Word) -> None:
        needs = [self.test(word.text.split()).value for word in rest[:-1]]
        self.cache(name.text, rest[-1:] if False in needs else [default])

    def do_unset(self, name: Word, *_: Word) -> None:
        self.variables.set(name.text, [])

    def do_list(self, action: Word, name: Word, *words: Word) -> None:
        if action.text in ("APPEND", "PREPEND", "INSERT"):
            if name.text not in self.variables:
                self.variables.set(name.text, self.lookup(name.text) or [])
            self.variables.append(name.text, words[action.text == "INSERT" :])
            if name.text.endswith("_NVCC_FLAGS"):
                self.share_flags(words)
            return
        held, texts = self.lookup(name.text) or [], [word.text for word in words if not word.off]
        match action.text, texts:
            case "REMOVE_ITEM", _:
                removed = {posixpath.normpath(word.text) for word in words if word.sure and not word.off}
                self._keep(name.text, held, lambda text: posixpath.normpath(text) not in removed)
            case "FILTER", [mode, _, written] if pattern := plain_pattern(written):
                self._keep(name.text, held, lambda text: bool(pattern.search(text)) == (mode == "INCLUDE"))
            case "TRANSFORM", ["PREPEND" | "APPEND" as end, more, *output]:
                changed = [w._replace(text=w.text + more if end == "APPEND" else more + w.text) for w in held]
                self.variables.set(output[-1] if output else name.text, changed)
            case "GET" | "LENGTH" | "FIND" | "JOIN" | "SUBLIST" | "POP_FRONT" | "POP_BACK", [*_, output]:
                self.forget(output)

    def _keep(self, name: str, words: list[Word], stays: Callable[[str], bool]) -> None:
        """What is taken out because an option is off belongs to that option."""
        reason = self.build.while_off.get((self.file, self.line))
        kept = (w if stays(w.text) else reason and w._replace(off=(reason, *w.off)) for w in words)
        self.variables.set(name, [word for word in kept if word])

    def do_string(self, action: Word, *words: Word) -> None:
        match [action.text, *(word.text for word in words)]:
            case [how, *_, output] if change := _CASES.get(how):
                self.variables.set(output, [w._replace(text=change(w.text)) for w in words[:-1]])
            case ["APPEND", name, *_] if name.endswith("_FLAGS"):
                self.share_flags(words[1:])
            case ["REPLACE", old, new, output, *_] if old:
                self.spend(sum(word.text.count(old) for word in words) * len(new))
                parts = [(w, part) for w in words[3:] for part in w.text.replace(old, new).split(";")]
                self.variables.set(output, [w._replace(text=self.word(part).text) for w, part in parts])
            case ["REGEX", "REPLACE", old, new, output, *_] if (
                pattern := plain_pattern(old)
            ) and not re.search(r"\\|\.\*", new + old):
                self.variables.set(
                    output, [w._replace(text=self.word(pattern.sub(new, w.text)).text) for w in words[4:]]
                )
            case (
                ["REGEX", "REPLACE", _, _, output, *_]
                | ["REGEX", _, _, output, *_]
                | ["REPLACE", _, _, output, *_]
            ):
                self.forget(output)
            case ["APPEND" | "PREPEND" | "CONCAT", output, *_] | ["JOIN", _, output, *_] | [_, *_, output]:
                self.forget(output)

    def do_file(self, action: Word, name: Word, *words: Word) -> None:
        if not action.text.startswith("GLOB"):
            self.forget(*(w.text for w in words[:1] if action.text in ("READ", "STRINGS")))
            self.forget(*[name.text] * (action.text == "RELATIVE_PATH"))
            return
        texts = [word.text for word in words]
        base = texts[texts.index("RELATIVE") + 1] if "RELATIVE" in texts[:-1] else None
        found: list[Word] = []
        for word in words:
            folder, pattern = posixpath.split(word.text)
            deep = posixpath.join(folder, "**" * (action.text == "GLOB_RECURSE"), pattern)
            paths = [path.text for path in self.paths(word._replace(text=deep))]
            if pattern.endswith("*"):  # it finds folders too, and a build may add each of them
                scripts = self.paths(word._replace(text=f"{word.text}/CMakeLists.txt"))
                paths += [posixpath.dirname(script.text) for script in scripts]
            for full in map(self.files.absolute, paths):
                text = posixpath.relpath(full, self.files.absolute(self.folder, base)) if base else full
                found.append(word._replace(text=text))
        self.variables.set(name.text, found)

    def do_aux_source_directory(self, folder: Word, name: Word, *_: Word) -> None:
        found = self.paths(folder._replace(text=f"{folder.text}/*"))
        sources = [
            w._replace(text=self.files.absolute(w.text))
            for w in found
            if w.text.endswith(self.files.source_endings)
        ]
        self.variables.append(name.text, sources)

    def do_get_filename_component(self, name: Word, path: Word, part: Word, *_: Word) -> None:
        if part.text in ("ABSOLUTE", "REALPATH"):
            text = self.files.absolute(self.folder, path.text)
        else:
            text = _PATH_PARTS[part.text](path.text) if part.text in _PATH_PARTS else UNKNOWN
        self.variables.set(name.text, [path._replace(text=text)])

    def parse_arguments(self, arguments: Sequence[str]) -> None:
        """`cmake_parse_arguments`, whose quoted lists must stay apart."""
        given = self.expand(arguments[4:])
        if arguments[0] == "PARSE_ARGV":
            skipped = int(arguments[1]) if re.fullmatch(r"\d{1,3}", arguments[1]) else 0
            arguments, given = arguments[2:], (self.lookup("ARGV") or [])[skipped:]
        prefix, *lists = ([w.text for w in self.expand([argument])] for argument in arguments[:4])
        flags, rest = lists[0] if lists else [], "UNPARSED_ARGUMENTS"
        values: dict[str, list[Word]] = {
            key: [] for key in (rest, *(key for keys in lists for key in keys)) if key
        }
        key = rest
        for word in given:
            if word.text not in values:
                values[key].append(word)
                key = rest if lists[1:] and key in lists[1] else key
            elif word.text in flags:
                values[word.text], key = [word._replace(text="TRUE")], rest
            else:
                key = word.text
        for key, words in values.items():
            self.variables.set(f"{''.join(prefix)}_{key}", words)
