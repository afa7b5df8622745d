"""The project's C++ files, with an index of which file holds which word."""

from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cache, cached_property, lru_cache

from pyroaring import BitMap

from hipest.cpp.file import CppFile
from hipest.cpp.scans import aliases_in, says_global, variables_after
from hipest.model.packed import SEPARATOR
from hipest.model.project import Project
from hipest.model.units import NO_UNITS, Units, union

_OPEN_FILES = 1500
_DEEPEST_MACRO = 4


class WordIndex:
    def __init__(self, texts: Iterable[str]) -> None:
        """One text of words for each unit."""
        self.lists: dict[str, list[int]] = defaultdict(list)
        self._sets: dict[str, Units] = {}
        lists = self.lists
        for number, text in enumerate(texts):
            for word in text.split(SEPARATOR):
                lists[word].append(number)

    def __contains__(self, word: str) -> bool:
        return word in self.lists

    def __getitem__(self, word: str) -> Units:
        if word not in self._sets and word in self.lists:
            self._sets[word] = BitMap(self.lists[word])
        return self._sets.get(word, NO_UNITS)

    def with_any(self, words: Iterable[str]) -> Units:
        return union(self[word] for word in words if word in self.lists)


class Program:
    def __init__(self, project: Project) -> None:
        self.project, self.rules = project, project.rules
        codes = [unit.facts.code for unit in project.units]
        self.words = WordIndex(code.words if code else "" for code in codes)
        self.declared = WordIndex(code.declared if code else "" for code in codes)
        self.defined = WordIndex(code.defined if code else "" for code in codes)
        self.file = lru_cache(_OPEN_FILES)(lambda number: CppFile(self, project.units[number]))
        self.shared: dict[object, object] = {}
        """What checks work out once for the whole project."""
        self.holders, self.matching = cache(self.words.with_any), cache(self._matching)
        self.macros_using, self.aliases_of = cache(self._macros_using), cache(self._aliases_of)
        self.shared_variables = cache(self._shared_variables)
        self._twins: dict[frozenset[str], frozenset[str]] = {}

    def _matching(self, pattern: str) -> frozenset[str]:
        """The project's words that match a pattern of `rules/syntax.toml` whose matches speak of warps."""
        return frozenset(filter(self.rules.patterns[pattern].match, self._warp_words))

    @cached_property
    def _warp_words(self) -> list[str]:
        text = f" {' '.join(filter(str.isidentifier, self.words.lists))} "
        hints = (hint.start() for hint in self.rules.patterns["warp_hint"].finditer(text))
        return [text[text.rfind(" ", 0, at) + 1 : text.find(" ", at)] for at in hints]

    def _macros_using(self, words: frozenset[str]) -> frozenset[str]:
        """The names of the macros whose expansions may hold one of the words."""
        found: set[str] = set()
        fresh: Set[str] = words
        for _ in range(_DEEPEST_MACRO):
            files = (self.file(n) for n in self.words.with_any(fresh) if self._has_macros(n))
            fresh = {name for file in files for name in file.macros_with(fresh)} - found
            found |= fresh
        return frozenset(found)

    def functions_using(self, words: Set[str], *, kernels: bool = False) -> frozenset[str]:
        """The names of the device functions that hold one of the words, with or without the kernels."""
        found = set()
        for file in map(self.file, self.words.with_any(words)):
            for number in {file.body_number(at) for at in file.find_any(words)} - {-1}:
                function = file.unit.facts.functions[number]
                if function.space != "host" and (kernels or not says_global(file, number)):
                    found.add(function.name.rpartition("::")[2])
        return frozenset(name for name in found if name.isidentifier())

    def _aliases_of(self, types: frozenset[str]) -> frozenset[str]:
        """The names that a `typedef` or `using` outside functions gives to one of these types."""
        files = map(self.file, self.holders(types))
        return frozenset(name for file in files for name in aliases_in(file, types))

    def _shared_variables(self, types: frozenset[str]) -> dict[str, BitMap]:
        """The names of the fields and globals that may have one of these types, each with its files."""
        found = dict[str, BitMap]()
        for number in self.holders(types | self.aliases_of(types)):
            for name in variables_after(self.file(number), types, local=False):
                found.setdefault(name, BitMap()).add(number)
        return found

    def with_hip_names(self, names: Iterable[str]) -> frozenset[str]:
        """CUDA's names together with what HIPIFY makes of them."""
        key = frozenset(names)
        if key not in self._twins:
            self._twins[key] = key | {
                self.rules.names[name].hip for name in filter(self.rules.is_renamed, key)
            }
        return self._twins[key]

    def cuda_name(self, word: str) -> str:
        return self._cuda_names.get(word, word) if word[:3].lower() == "hip" else word

    @cached_property
    def _cuda_names(self) -> dict[str, str]:
        return {row.hip: name for name, row in self.rules.names.items()}

    def _has_macros(self, number: int) -> bool:
        code = self.project.units[number].facts.code
        return bool(code and code.macros)

    @cached_property
    def opened_namespaces(self) -> set[str]:
        """Every word of a `using` or a namespace alias, anywhere in the project."""
        targets = {alias.target for unit in self.project.units for alias in unit.facts.aliases}
        return {part for target in targets for part in target.split("::")}
