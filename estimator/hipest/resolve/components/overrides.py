"""What the user says of the components, matched with the project."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from hipest.builds.record import BuildTarget
from hipest.model.components import Overrides
from hipest.model.findings import Hint
from hipest.resolve.components.files import Targets
from hipest.resolve.components.graph import Graph
from hipest.util.patterns import exclusions


class Choices:
    """A word is a path pattern and the name of a target at once. `required` beats `optional`."""

    def __init__(self, overrides: Overrides, graph: Graph, targets: Targets) -> None:
        self._overrides, self._graph, self._targets = overrides, graph, targets
        self._matched: set[str] = set()
        self._patterns = {word: exclusions([word]) for word in (*overrides.required, *overrides.optional)}
        self.entries = {word: found for word in overrides.entry if (found := self._entry(word))}
        self._built = {
            word: {w.text for t in self._named(word) for w in t.sources if not w.off}
            for word in self._patterns
        }

    def _named(self, word: str) -> list[BuildTarget]:
        return [t for t in self._targets.all if t.top and word in (t.name, posixpath.basename(t.name))]

    def _entry(self, word: str) -> list[int]:
        """The sources of a target, or of the smallest one that holds a file, with what it links."""
        graph, path = self._graph, posixpath.normpath(word.replace("\\", "/"))
        files = [p for p in graph.numbers if f"/{path}".endswith(f"/{p}")] or [
            p for p in graph.numbers if p.endswith(f"/{path}")
        ]
        chosen = self._named(word)
        found = []
        for file in [max(files, key=len)] if files and not chosen else ():
            holding = [
                t for t in self._targets.all if t.kind == "program" and any(w.text == file for w in t.sources)
            ]
            chosen = sorted(holding, key=lambda target: (bool(target.off), len(target.sources)))[:1]
            found = [graph.numbers[file]] if chosen else graph.program(graph.numbers[file])
        for target in self._targets.linked(chosen):
            own = (
                w.text for w in target.sources if set(w.off) <= set(target.off) and w.text in graph.numbers
            )
            found += [graph.numbers[text] for text in own if not graph.is_header[graph.numbers[text]]]
        return found

    def requires(self, path: str) -> bool:
        return self._naming(path, self._overrides.required) is not None

    def sets_aside(self, path: str) -> str | None:
        return self._naming(path, self._overrides.optional)

    def _naming(self, path: str, words: Sequence[str]) -> str | None:
        """The first of the words that stands for a file."""
        found = [word for word in words if path in self._built[word] or self._patterns[word].match_file(path)]
        self._matched.update(found)
        return next(iter(found), None)

    def unknown_entries(self) -> Iterator[str]:
        known = [*(target.name for target in self._targets.all), *self._graph.numbers]
        for word in (word for word in self._overrides.entry if word not in self.entries):
            yield f"The entry {word} is no scanned source, and no target with any.{_guess(word, known)}"

    def hints(self, names: Iterable[str]) -> Iterator[Hint]:
        """`names` are those of the components and libraries."""
        known = set(names)
        for word in self._patterns:
            if word not in self._matched and word not in known:
                message = f"{word} is no component, path, target, macro or library, so it has no effect."
                yield Hint("components", None, None, message + _guess(word, sorted(known)))


def _guess(word: str, known: list[str]) -> str:
    return "".join(f" Did you mean {other}?" for other in get_close_matches(word, known[:5000], n=1))
