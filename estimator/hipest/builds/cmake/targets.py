"""CMake's targets and properties, and what each source is compiled with once all of them are set.

A property is kept as a variable that no scope hides, so it has its tests like any other.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hipest.builds.cmake.conditions import GeneratorExpressions, is_true
from hipest.builds.cmake.values import GLUE, PROPERTY, Call, Values, are_known, known_text, live
from hipest.builds.record import BuildTarget, Word
from hipest.builds.variables import under, unsure
from hipest.model.notes import UNKNOWN
from hipest.util.files import extension_of

_FLAGS = {
    "COMPILE_DEFINITIONS": "-D",
    "INCLUDE_DIRECTORIES": "-I",
    "COMPILE_OPTIONS": "",
    "COMPILE_FLAGS": "",
}
"""The properties that hold flags, each with what a compiler needs before its items."""
_FORCED = "PRECOMPILE_HEADERS"
_INHERITED = (*_FLAGS, "LINK_LIBRARIES")
_TARGET_COMMANDS = {
    "target_sources": "SOURCES",
    "target_compile_definitions": "COMPILE_DEFINITIONS",
    "target_compile_options": "COMPILE_OPTIONS",
    "target_include_directories": "INCLUDE_DIRECTORIES",
    "target_precompile_headers": _FORCED,
    "target_link_libraries": "LINK_LIBRARIES",
    "target_link_options": "LINK_LIBRARIES",
}
_FOLDER_COMMANDS = {
    "add_compile_definitions": "COMPILE_DEFINITIONS",
    "add_compile_options": "COMPILE_OPTIONS",
    "include_directories": "INCLUDE_DIRECTORIES",
    "link_libraries": "LINK_LIBRARIES",
}
_SCOPES = {
    "PRIVATE": ("",),
    "LINK_PRIVATE": ("",),
    "INTERFACE": ("INTERFACE_",),
    "PUBLIC": ("", "INTERFACE_"),
    "LINK_PUBLIC": ("", "INTERFACE_"),
}
_FOLLOWED = re.compile(
    rf"(?:INTERFACE_)?(?:{'|'.join(_INHERITED)}|{_FORCED}|SOURCES)|LANGUAGE|HEADER_FILE_ONLY|EXCLUDE_FROM_ALL"
    r"|\w+_STANDARD"
)
_KINDS = ("STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE")
_KEYWORDS = {
    "",
    *_KINDS,
    "SYSTEM",
    "BEFORE",
    "AFTER",
    "EXCLUDE_FROM_ALL",
    "WIN32",
    "MACOSX_BUNDLE",
    "IMPORTED",
    "GLOBAL",
}
_OTHER_ENDINGS = ("CMAKE_HIP_SOURCE_FILE_EXTENSIONS", "CMAKE_CXX_SOURCE_FILE_EXTENSIONS")
_NO_NAME = re.compile(r"[*/.]*\*\*(?:\.\w+)?")


@dataclass
class _Folder:
    is_default: bool
    """False under `EXCLUDE_FROM_ALL`."""
    targets: list[str] = field(default_factory=list)
    flags: dict[str, list[Word]] = field(default_factory=dict)
    """By language, from `CMAKE_<LANG>_FLAGS` as the folder ends."""


class Targets:
    def __init__(self, values: Values) -> None:
        self._values, self._state, self._variables = values, values.state, values.variables
        self._made: dict[str, tuple[BuildTarget, str]] = {}
        """Each with its folder."""
        self._aliases: dict[str, str] = {}
        self._native: set[str] = set()
        """The targets of CMake's own commands. Those of other modules choose their compilers themselves."""
        self._folders = {self._state.folder: _Folder(True)}
        self._flags_cache: dict[tuple[str, str, str], list[Word]] = {}
        self.caller: tuple[str, int] | None = None
        """The line of the present folder's files that called the function being evaluated."""
        self.commands = {
            "add_executable": self._add,
            "add_library": self._add,
            "add_dependencies": self._add_dependencies,
            "add_definitions": self._change_definitions,
            "remove_definitions": self._change_definitions,
            "set_property": self._set_property,
            "get_property": self._get_property,
            **dict.fromkeys(_TARGET_COMMANDS, self._add_to_target),
            **dict.fromkeys(_FOLDER_COMMANDS, self._add_to_folder),
            **{
                f"set_{kind}_properties": self._set_properties
                for kind in ("target", "source_files", "directory")
            },
            **{f"get_{kind}_property": self._get_property for kind in ("target", "source_file", "directory")},
        }

    def _get(self, owner: str, name: str) -> list[Word]:
        return self._variables.get(f"{PROPERTY}{owner} {name}") or []

    def _put(self, owner: str, name: str, words: Sequence[Word], *, append: bool = True) -> None:
        if words or not append:
            self._state.spend(1 + len(words) // 4)
            (self._variables.append if append else self._variables.set)(f"{PROPERTY}{owner} {name}", words)

    def _target(self, name: str) -> str:
        return f"target {self._aliases.get(name, name)}"

    def _source(self, path: str, folder: str | None = None) -> str:
        """Its properties hold for the targets of one folder."""
        state = self._state
        return (
            f"source {state.folder if folder is None else folder} {state.files.scan_path(state.folder, path)}"
        )

    def _folder(self, path: str = ".") -> str:
        state = self._state
        return f"folder {state.files.absolute(state.folder, path)}"

    def enter_folder(self, folder: str, *, is_default: bool) -> None:
        """Called in its parent, whose settings it starts with."""
        self._folders[folder] = _Folder(is_default and self._folders[self._state.folder].is_default)
        for name in _INHERITED:
            if words := self._get(self._folder(), name):
                self._put(f"folder {self._state.files.absolute(folder)}", name, words, append=False)

    def leave_folder(self) -> None:
        state, folder = self._state, self._folders[self._state.folder]
        for language, names in state.words.flag_variables.items():
            words = [word for name in names for word in self._values.lookup(name, glued=False) or ()]
            for kind in ("DEBUG", "RELEASE", "RELWITHDEBINFO", "MINSIZEREL"):
                words += map(unsure, self._values.lookup(f"{names[0]}_{kind}", glued=False) or ())
            folder.flags[language] = state.here(words)

    def add(self, kind: Literal["library", "program"], name: str, words: Sequence[Word]) -> None:
        state, texts = self._state, {word.text for word in live(words)}
        place = self.caller or (state.file, state.line)
        key = f"{name} {len(self._made)}" if UNKNOWN in name and name in self._made else name
        if key not in self._made:
            self._made[key] = BuildTarget(name, kind, *place, state.top, state.off), state.folder
            self._folders[state.folder].targets.append(key)
            state.build.targets += [] if "IMPORTED" in texts else [self._made[key][0]]
        elif (target := self._made[key][0]).off and not state.off:
            target.off, (target.file, target.line) = (), place
            self._made[key] = target, state.folder
        owner, form = self._target(key), next((each for each in _KINDS if each in texts), "STATIC")
        self._put(
            owner,
            "TYPE",
            [state.word("EXECUTABLE" if kind == "program" else f"{form}_LIBRARY")],
            append=False,
        )
        self._put(
            owner, "SOURCES", [self._placed(word, word.text) for word in words if word.text not in _KEYWORDS]
        )
        if not state.off or self._made[key][0].off:
            self._made[key][0].default = (
                self._folders[state.folder].is_default and "EXCLUDE_FROM_ALL" not in texts
            )
        for inherited in ("INCLUDE_DIRECTORIES", "COMPILE_OPTIONS", "LINK_LIBRARIES"):
            self._put(owner, inherited, self._get(self._folder(), inherited))
        for language in state.words.flag_variables:
            self._put(owner, f"{language}_STANDARD", self._values.lookup(f"CMAKE_{language}_STANDARD") or [])

    def _placed(self, word: Word, text: str) -> Word:
        """A word that a switch gave has the place where it is used."""
        return Word(text, word.file or self._state.file, word.line or self._state.line, word.off, word.sure)

    def _add(self, call: Call) -> None:
        kind: Literal["library", "program"] = "program" if call.name == "add_executable" else "library"
        match call.texts:
            case [name, "ALIAS", real]:
                self.add(kind, name, [])
                self._put(self._target(name), "DEPENDENCIES", [self._state.word(real)])
                self._aliases[name] = real
            case [name, *_]:
                self._native.add(name)
                self.add(kind, name, call.items(1))

    def _add_dependencies(self, call: Call) -> None:
        for name in call.texts[:1]:
            self._put(self._target(name), "DEPENDENCIES", call.items(1))

    def _absolute(self, word: Word) -> Word:
        state = self._state
        is_plain = not (word.text.startswith(("$<", "<", UNKNOWN)) or ">" in word.text)
        return word._replace(text=state.files.absolute(state.folder, word.text)) if is_plain else word

    def _add_to_target(self, call: Call) -> None:
        if not call.texts:
            return
        name, scopes = _TARGET_COMMANDS[call.name], _SCOPES["PUBLIC"]
        is_path = name in ("INCLUDE_DIRECTORIES", _FORCED) or (
            name == "SOURCES" and not self._values.is_old("CMP0076")
        )
        added: dict[str, list[Word]] = {"": [], "INTERFACE_": []}
        depth = 0
        for word in call.items(1):
            if word.text in _SCOPES:
                scopes = scopes if word.off else _SCOPES[word.text]
            elif word.text not in _KEYWORDS:
                is_file = is_path and not depth and ("." in word.text or name != "SOURCES")
                depth = max(depth + word.text.count("$<") - word.text.count(">"), 0)
                for scope in scopes:
                    added[scope].append(self._absolute(word) if is_file else word)
        # What is given to a target of another build, or to one whose name is not known, may reach any source.
        is_known = call.arguments[0].sure and self._aliases.get(call.texts[0], call.texts[0]) in self._made
        for scope, words in added.items():
            self._put(self._target(call.texts[0]) if is_known else "elsewhere", scope + name, words)
        if not call.arguments[0].sure and call.texts[0] in self._made:
            for scope, words in added.items():
                self._put(self._target(call.texts[0]), scope + name, [*map(unsure, words)])

    def _add_to_folder(self, call: Call) -> None:
        name, words = (
            _FOLDER_COMMANDS[call.name],
            [word for word in call.items() if word.text not in _KEYWORDS],
        )
        if name == "INCLUDE_DIRECTORIES":
            words = [*map(self._absolute, words)]
            for target in self._folders[self._state.folder].targets:
                self._put(self._target(target), name, words)
        self._put(self._folder(), name, words)

    def _change_definitions(self, call: Call) -> None:
        """Any other flag that they are given is passed on as it is."""
        added: dict[str, list[Word]] = {"COMPILE_DEFINITIONS": [], "COMPILE_FLAGS": []}
        for word in call.items():
            is_macro = bool(re.fullmatch(r"[-/]D[A-Za-z_]\w*(?:=.*)?", word.text))
            added["COMPILE_DEFINITIONS" if is_macro else "COMPILE_FLAGS"].append(
                word._replace(text=word.text[2 * is_macro :])
            )
        for name, words in added.items():
            if call.name == "add_definitions":
                self._put(self._folder(), name, words)
            elif live(words):
                gone, maybe = (
                    {word.text for word in live(words) if word.sure == sure} for sure in (True, False)
                )
                kept = (word for word in self._get(self._folder(), name) if word.text not in gone)
                is_vague = any(UNKNOWN in text for text in gone | maybe)
                self._put(
                    self._folder(),
                    name,
                    [unsure(w) if is_vague or w.text in maybe else w for w in kept],
                    append=False,
                )

    def _owners(self, kind: str, words: Sequence[Word]) -> list[tuple[str, Word]]:
        """Those whose property a command sets or gets, each with the word that names it."""
        state, words = self._state, [word for word in words if word.text]
        if kind == "TARGET":
            return [(self._target(word.text), word) for word in words]
        if kind == "DIRECTORY":
            return [(self._folder(word.text), word) for word in words or [state.word(".")]]
        if kind != "SOURCE":
            return [(f"{kind} {word.text}", word) for word in words or [state.word("")]]
        paths, folders, keyword = [], [], ""
        for word in words:
            if word.text in ("DIRECTORY", "TARGET_DIRECTORY"):
                keyword = word.text
            elif not keyword:
                found = [] if _NO_NAME.fullmatch(word.text) else state.paths(word)
                paths += [path._replace(text=state.files.absolute(path.text)) for path in found]
            elif keyword == "DIRECTORY":
                folders.append(f"{state.files.scan_path(state.folder, word.text)}/".removeprefix("./"))
            elif word.text in self._made:
                folders.append(self._made[word.text][1])
        state.spend(len(paths) * len(folders))
        return [
            (self._source(word.text, folder), word) for word in paths for folder in folders or [state.folder]
        ]

    def _assign(
        self, owners: Iterable[tuple[str, Word]], name: str, words: list[Word], *, append: bool
    ) -> None:
        if name == "LANGUAGE":
            self._state.build.languages += self._state.here(w for w in words if w.text in ("CUDA", "HIP"))
        for owner, word in owners if self._is_read(name) else ():
            with self._state.branch(word.off, word.sure):
                self._put(owner, name, words, append=append)

    def _is_read(self, name: str) -> bool:
        """Most properties are for CMake alone, and change no source or flag."""
        return bool(_FOLLOWED.fullmatch(name)) or name in self._state.context.scripts.properties

    def _set_property(self, call: Call) -> None:
        if "PROPERTY" in call.texts[1:-1]:
            at = call.texts.index("PROPERTY", 1)
            named = [word for word in call.items(1, at) if word.text not in ("APPEND", "APPEND_STRING")]
            name, words = call.texts[at + 1], call.items(at + 2)
            if call.texts[0] == "CACHE" and name == "STRINGS":
                for option in filter(None, (self._state.build.options.get(word.text) for word in named)):
                    option.choices += [
                        word.text for word in words[:50] if word.text not in option.choices[:50]
                    ]
            elif call.texts[0] == "CACHE" and name == "VALUE":
                self._values.set(f"${''.join(call.texts[1:2])}", words)
            append = call.texts[at - 1] in ("APPEND", "APPEND_STRING")
            if call.texts[at - 1] == "APPEND_STRING" and not "".join(call.texts[at + 2 :]).startswith(" "):
                words = [*map(unsure, words)]
            self._assign(self._owners(call.texts[0], named), name, words, append=append)

    def _set_properties(self, call: Call) -> None:
        if "PROPERTIES" in call.texts:
            at = call.texts.index("PROPERTIES")
            owners = self._owners(call.name.split("_")[1].upper(), call.items(0, at))
            for key in range(at + 1, len(call.texts) - 1, 2):
                self._assign(owners, call.texts[key], call.items(key + 1, key + 2), append=False)

    def _get_property(self, call: Call) -> None:
        """CMake gives many properties a value itself, so one that the project has not set is unknown."""
        match call.name.split("_")[1].upper(), call.texts:
            case "PROPERTY", [_, kind, *_, "PROPERTY", name]:
                owners = self._owners(kind, call.items(2, len(call.texts) - 2))
            case "DIRECTORY", [_, name] | [_, "DIRECTORY", _, name]:
                owners = self._owners("DIRECTORY", call.items(2, len(call.texts) - 1))
            case ("TARGET" | "SOURCE") as kind, [_, _, name]:
                owners = self._owners(kind, call.items(1, 2))
            case _:
                owners, name = [], ""
        words = self._get(owners[0][0], name) if len(owners) == 1 and are_known(call.arguments) else []
        is_exact = any(word.sure for word in live(words))
        for output in call.texts[:1]:
            self._values.set(output, words if is_exact else [*words, self._state.word(UNKNOWN, False)])

    def generate(self) -> None:
        """Fills in the targets, as CMake does after it has read the last file."""
        state, build = self._state, self._state.build
        for key, (target, folder) in self._made.items():
            state.folder, state.file, state.line = folder, target.file, target.line
            self._generate(key, target)
        # These are kept for the sources that commands of other projects' modules may compile.
        shared: dict[Word, None] = {}
        for state.folder, settings in self._folders.items():
            flags = [
                *self._flags(self._folder(), "", ""),
                *self._split(w for ws in settings.flags.values() for w in ws),
            ]
            shared |= dict.fromkeys(_pairs_joined(flags))
        state.folder = next(iter(self._folders))
        for owner in (*map(self._target, self._made), "elsewhere"):
            offered = list(_pairs_joined(self._flags(owner, "INTERFACE_", "")))
            own = set(_pairs_joined(self._flags(owner, "", ""))) if offered else set()
            shared |= dict.fromkeys(flag for flag in offered if flag not in own)
        shared |= dict.fromkeys(_pairs_joined(self._flags("elsewhere", "", "")))
        build.flags += shared
        for scope in ("", "INTERFACE_"):
            build.links += self._items("elsewhere", f"{scope}LINK_LIBRARIES")
            build.named += (
                path for word in self._items("elsewhere", f"{scope}SOURCES") for path in self._paths(word)
            )

    def _generate(self, key: str, target: BuildTarget) -> None:
        state, owner = self._state, f"target {key}"
        excluded = live(self._get(owner, "EXCLUDE_FROM_ALL"))
        if excluded:
            target.default = not (
                are_known(excluded) and is_true(known_text(excluded)) and "$<" not in excluded[0].text
            )
        links = (
            self._items(owner, name)
            for name in ("LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES", "DEPENDENCIES")
        )
        target.links = list(
            dict.fromkeys(w._replace(text=w.text.removeprefix("LINK_ONLY:")) for ws in links for w in ws)
        )
        is_interface = any(word.text == "INTERFACE_LIBRARY" for word in self._get(owner, "TYPE"))
        used = self._used_by(owner)
        named = self._items(owner, "INTERFACE_SOURCES" if is_interface else "SOURCES")
        named += [
            under(link, word) for other, link in used for word in self._items(other, "INTERFACE_SOURCES")
        ]
        named += self._items(owner, "SOURCES") if is_interface else []
        languages: dict[str, str] = {}
        for word in named:
            if word.text.startswith("TARGET_OBJECTS:"):
                target.links.append(word._replace(text=word.text.partition(":")[2]))
            elif _NO_NAME.fullmatch(word.text):
                target.opaque |= not word.off
            else:
                for path in self._paths(word):
                    self._add_source(target, path, languages)
        if key in self._native and not any(map(self._values.lookup, _OTHER_ENDINGS)):
            target.as_cuda = {source for source, language in languages.items() if language == "CUDA"}
        flags = {
            language: self._compiled_with(owner, used, language)
            for language in dict.fromkeys(languages.values())
        }
        first, *others = flags.values() or [self._compiled_with(owner, used, "")]
        common = set(_pairs_joined(first)).intersection(*map(_pairs_joined, others)) if others else None
        target.flags = first if common is None else [flag for flag in _pairs_joined(first) if flag in common]
        own = {
            language: [] if common is None else [w for w in _pairs_joined(words) if w not in common]
            for language, words in flags.items()
        }
        for source, language in languages.items():
            more = self._flags(f"source {state.folder} {source}", "", language)
            if own[language] or more:
                target.source_flags[source] = own[language] + more if more else own[language]

    def _add_source(self, target: BuildTarget, path: Word, languages: dict[str, str]) -> None:
        owner = f"source {self._state.folder} {path.text}"
        if skipped := live(self._get(owner, "HEADER_FILE_ONLY")):
            if are_known(skipped) and is_true(known_text(skipped)):
                return
            path = path if are_known(skipped) else unsure(path)
        target.sources.append(path)
        given = live(self._get(owner, "LANGUAGE"))
        usual = self._state.words.languages.get(extension_of(path.text))
        if given or usual:
            languages[path.text] = (known_text(given) if are_known(given) else "") if given else usual or ""

    def _paths(self, word: Word) -> list[Word]:
        return self._state.sources(word) if "." in word.text or UNKNOWN in word.text[2:] else []

    def _items(self, owner: str, name: str, language: str = "") -> list[Word]:
        words = self._get(owner, name)
        if any("$<" in word.text for word in words):
            words = list(GeneratorExpressions(language, self._state.spend).evaluated(words))
        return [word for word in words if word.text]

    def _used_by(self, owner: str) -> list[tuple[str, Word]]:
        """The targets whose interfaces it gets, each with the tests on the easiest way there."""
        reached: dict[str, Word] = {}
        pending = self._items(owner, "LINK_LIBRARIES")
        for link in pending:
            other = self._target(link.text)
            known = reached.get(other)
            if other[7:] in self._made and other != owner and (known is None or _doubt(link) < _doubt(known)):
                reached[other] = link
                more = self._cached(other, "links", "")
                self._state.spend(1 + len(more) // 2)
                pending += (under(link, word) for word in more)
        return list(reached.items())

    def _cached(self, owner: str, what: str, language: str) -> list[Word]:
        key = owner, what, language
        if key not in self._flags_cache:
            self._flags_cache[key] = (
                self._items(owner, "INTERFACE_LINK_LIBRARIES")
                if what == "links"
                else self._flags(owner, what, language)
            )
        return self._flags_cache[key]

    def _compiled_with(self, owner: str, used: Sequence[tuple[str, Word]], language: str) -> list[Word]:
        """`language` is empty if it is not known."""
        state = self._state
        by_language = self._folders[state.folder].flags
        shared = (
            by_language.get(language, [])
            if language
            else [unsure(w) for ws in by_language.values() for w in ws]
        )
        flags = [
            *self._split(shared),
            *self._cached(self._folder(), "folder", language),
            *self._flags(owner, "", language),
        ]
        if language != "C":
            flags += [
                w._replace(text=f"-std=c++{w.text}")
                for w in self._get(owner, f"{language}_STANDARD")
                if w.text
            ]
        for other, link in used:
            more = self._cached(other, "INTERFACE_", language)
            flags += more if link.sure and not link.off else [under(link, word) for word in more]
        state.spend(len(flags) // 8)
        return flags

    def _flags(self, owner: str, scope: str, language: str) -> list[Word]:
        """Targets have copied some of their folder's properties. The scope `folder` leaves those out."""
        flags: list[Word] = []
        for name, prefix in _FLAGS.items():
            if scope == "folder" and name in ("INCLUDE_DIRECTORIES", "COMPILE_OPTIONS"):
                continue
            words = self._items(owner, scope.removeprefix("folder") + name, language)
            if prefix:
                flags += self._state.compiler_flags(
                    w._replace(text=prefix + w.text.removeprefix(prefix)) for w in words
                )
            else:
                flags += self._split(words)
        forced = self._items(owner, scope + _FORCED, language)
        return flags + self._state.compiler_flags(
            w._replace(text=text) for w in forced for text in ("-include", w.text)
        )

    def _split(self, words: Iterable[Word]) -> list[Word]:
        texts = ((word, word.text.removeprefix(GLUE).removeprefix("SHELL:").split()) for word in words)
        flags = self._state.compiler_flags(
            word._replace(text=flag) for word, split in texts for flag in split
        )
        self._state.spend(len(flags))
        return flags


def _doubt(word: Word) -> tuple[bool, bool]:
    return bool(word.off), not word.sure


def _pairs_joined(flags: Iterable[Word]) -> Iterator[Word]:
    """With `-include a.h` as one word, so that sets of flags can be compared."""
    option = ""
    for flag in flags:
        if flag.text in ("-D", "-I", "-include", "-isystem", "-x"):
            option = flag.text
        else:
            yield flag._replace(text=option + flag.text) if option else flag
            option = ""
