"""The charges and advisories for the Python packages that are on our list."""

from collections.abc import Iterator, Mapping

from hipest.checks.setup.advice import advisory, elsewhere, listed, main_file, prominence
from hipest.checks.setup.needs import Need
from hipest.model import Advisory, Library
from hipest.model.notes import Notes
from hipest.rules.ecosystem import Ecosystem, Package, package_rule
from hipest.rules.ruleset import RuleSet
from hipest.util.words import fill


class Packages:
    def __init__(
        self, notes: Mapping[str, Notes], needs: Mapping[Package, list[Need]], known: Ecosystem
    ) -> None:
        self._notes, self._known = notes, known
        self._needs = {package: uses for package, uses in needs.items() if package in known.package}

    def libraries(self, rules: RuleSet) -> Iterator[Library]:
        """Each use of one with no equivalent that the project cannot do without, the main use first."""
        for package, needs in self._needs.items():
            required = (need for need in needs if package.missing and not need.optional)
            in_cpp = rules.libraries.by_name.get(package.name)
            for need in sorted(required, key=lambda need: prominence(need.file, self._known)):
                yield Library(
                    name=package.name,
                    relation="none" if package.relation == "none" else "different-api",
                    counterpart=package.route or None,
                    missing=True,
                    file=need.file,
                    line=need.line,
                    note=package.note,
                    fix=self._known.package_texts.fix(package),
                    redesign=in_cpp is not None and in_cpp.redesign,
                )

    def advisories(self) -> Iterator[Advisory]:
        yield from self._framework_requirements()
        shown: set[tuple[str, str]] = set()
        for package, needs in self._needs.items():
            if package.missing and not all(need.optional for need in needs):
                continue  # it is among the libraries
            if all(need.origin == "rocm" for need in needs):
                continue
            for found in _route_advisories(package, needs, self._known):
                if (found.rule, found.file) not in shown:
                    shown.add((found.rule, found.file))
                    yield found

    def _framework_requirements(self) -> Iterator[Advisory]:
        """One for each file that must be edited, and one for all the others."""
        advice, pin = self._known.advice_for("torch-requirement", ""), self._known.pattern("cuda_pin")
        unpinned, names = {}, self._known.framework.distributions
        for path, file in self._notes.items():
            entries = [each for each in file.requirements if each.name in names and not each.mentioned]
            entries.sort(key=lambda entry: entry.line)
            if entries and not file.other_index:
                line, values = entries[0].line, {"found": listed(entry.name for entry in entries)}
                if file.cuda_index or any(pin.search(entry.text) for entry in entries):
                    more = f" {self._known.package_texts.framework_pinned}"
                    yield advisory(advice, path, line, values, needs_edit=True, more=more)
                else:
                    unpinned[path] = line, values
        if unpinned:
            path = main_file(unpinned, self._known)
            yield advisory(advice, path, *unpinned[path], needs_edit=False, more=elsewhere(len(unpinned)))


def _route_advisories(package: Package, needs: list[Need], known: Ecosystem) -> Iterator[Advisory]:
    """One for each file that must be edited; if there is none, one for the project."""
    edits = [need for need in needs if need.asks_for_cuda]
    files = {need.file for need in needs}
    places = {need.file for need in edits} or {
        main_file({n.file for n in needs if n.required} or files, known)
    }
    texts = known.package_texts
    by_relation = {"same-package": texts.same_package, "unknown": texts.unknown}
    supported = by_relation.get(package.relation, texts.other_build)
    wording = texts.pinned if edits else texts.optional if package.missing else supported
    for file in sorted(places):
        here = [need for need in edits or needs if need.file == file]
        message = fill(wording.message, {"found": listed(need.text for need in here)})
        yield Advisory(
            rule=package_rule(package.name),
            file=file,
            line=here[0].line,
            message=message + ("" if edits else elsewhere(len(files))),
            fix=f"{texts.fix(package)} {package.note}".strip(),
            title=fill(wording.title, {"name": package.name}),
            source=package.source,
            needs_edit=bool(edits),
        )
