"""The answer for each Python package that a project needs, and whether it can wait."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from hipest.checks.setup.advice import prominence
from hipest.checks.setup.needs import ENVIRONMENT, Need
from hipest.config import Settings
from hipest.model import Dependency, NotSized
from hipest.model.components import PutOff
from hipest.model.findings import Answer
from hipest.model.notes import Resolved
from hipest.model.result import Checkout
from hipest.rules.ecosystem import Package
from hipest.rules.ruleset import RuleSet
from hipest.util.words import fill, place


class Dependencies:
    def __init__(
        self,
        needs: Mapping[Package, list[Need]],
        installed: Sequence[Resolved],
        checkouts: Sequence[Checkout],
        settings: Settings,
        rules: RuleSet,
        values: Mapping[str, str],
        gpu_sources: Iterable[str],
    ) -> None:
        """`values` fill in the routes."""
        known = rules.ecosystem
        self._needs, self._known, self._texts, self._values = needs, known, known.package_texts, values
        self._checkouts = {self._package(name): each for each in checkouts for name in each.names}
        self._optional = {self._package(word): word for word in settings.optional}
        self._required = {self._package(word): word for word in settings.required}

        is_setup = re.compile(rules.data.components.setup_script).search

        def aside(path: str) -> bool:
            is_script = known.kind_of(path) in ("shell", "docker") and not is_setup(path)
            return is_script or bool(known.pattern("secondary").search(path))

        self._sure = {package: [use for use in uses if not use.mentioned] for package, uses in needs.items()}
        main = {package: [use for use in uses if not aside(use.file)] for package, uses in self._sure.items()}
        self._main = main if any(main.values()) or not all(map(aside, gpu_sources)) else self._sure
        """The uses outside tests, examples and side scripts, unless those are the project."""
        self.records: list[Dependency] = []
        self.gaps: list[NotSized] = []
        for package in needs:
            self._add(package)
        self.records += self._merely_installed(installed)
        self.importers = {use.file for uses in self._main.values() for use in uses if not use.required}

    def _package(self, word: str) -> Package:
        return self._known.package_named(word) or self._known.package_for(word)

    def to_charge(self) -> dict[Package, list[Need]]:
        return {
            package: uses for package, uses in self._sure.items() if uses and package not in self._checkouts
        }

    def put_off(self) -> Iterator[PutOff]:
        """Each becomes a component. A line that also names a needed package stays in the first port."""
        reasons = {package: why for package in self._needs if (why := self._why_put_off(package))}
        kept = {use[:2] for package, uses in self._needs.items() if package not in reasons for use in uses}
        for package, why in reasons.items():
            name = self._required.get(package) or self._optional.get(package) or package.name
            yield PutOff(name, why, frozenset(use[:2] for use in self._needs[package]) - kept)

    def _why_put_off(self, package: Package) -> str | None:
        uses, reasons = self._main[package], self._texts.waits
        imports = [use for use in uses if not (use.required or use.optional)]
        listings = [use for use in uses if use.required and use.file != ENVIRONMENT]
        eager = [use.file for use in imports if not use.lazy]
        if package in self._optional:
            return reasons["chosen"]
        # What the project always installs, it needs, however late it imports it.
        if not imports or package == self._known.framework_package or not all(u.optional for u in listings):
            return None
        if not eager and len({use.file for use in imports}) == 1:
            return reasons["lazy"]
        return reasons["extra"] if listings and not any(map(_is_entry, eager)) else None

    def _add(self, package: Package) -> None:
        texts, main = self._texts, self._main[package]
        uses = sorted(main or self._needs[package], key=self._prominence)
        waits = self._why_put_off(package)
        if not waits and all(use.optional for use in main):
            waits = texts.waits["optional" if main else "aside"]
        waits = None if package in self._required else waits
        telling = min([*uses, *self._needs[package]], key=lambda use: [*texts.evidence, ""].index(use.origin))
        answer, route, evidence = self._answer(package, telling.origin, telling.detail)
        if all(use.through for use in uses) and answer != "as-is":
            evidence = f"It comes with {uses[0].through}. {evidence}".strip()
        is_listed = all(use.required for use in self._needs[package])
        name, (file, line), checkout = package.name, uses[0][:2], self._checkouts.get(package)
        found = Dependency(
            name, answer, route, evidence, "listed" if is_listed else "imported", file, line, waits
        )
        self.records.append(replace(found, checkout=checkout and checkout.prefix))
        is_sure = telling.origin not in texts.weak_evidence or not package.is_unlisted
        if found.is_suspect and ((is_sure and self._sure[package]) or main):
            detail = f"{evidence} Named at {place(file, line)}."
            self.gaps.append(
                NotSized("package", name, detail, route=route, sites=int(is_sure), can_wait=bool(waits))
            )

    def _prominence(self, use: Need) -> tuple[object, ...]:
        return use.file == ENVIRONMENT, use.optional, prominence(use.file, self._known), use.line

    def _merely_installed(self, installed: Sequence[Resolved]) -> Iterator[Dependency]:
        """The other distributions of an environment that need NVIDIA's libraries or hold its device code."""
        named = {use.text for uses in self._needs.values() for use in uses if use.file == ENVIRONMENT}
        for entry in installed:
            if entry.origin in self._texts.binary_evidence and entry.name not in named:
                found = self._answer(self._known.package_for(entry.name), entry.origin, entry.detail)
                yield Dependency(
                    entry.name, *found, "installed", ENVIRONMENT, 1, self._texts.waits["installed"]
                )

    def _answer(self, package: Package, origin: str, detail: str) -> tuple[Answer, str, str]:
        """With the route and the evidence."""
        texts, portable = self._texts, self._known.portable
        evidence = fill(texts.evidence.get(origin, ""), {"detail": detail.replace("`", "")})
        if checkout := self._checkouts.get(package):
            return checkout.answer, fill(texts.sized[checkout.answer], {"path": checkout.prefix}), ""
        if origin in ("rocm", "amd") or (package.is_unlisted and origin == "plain"):
            return "as-is", "", evidence
        if package.name in portable.distributions and origin in ("", *portable.despite):
            return "as-is", "", portable.evidence
        if package.relation == "unknown":
            evidence, address = package.note or evidence, detail if origin == "git" else package.route
            route = texts.size_from_git if address else texts.size_from_source if evidence else texts.check_it
            return "unknown", fill(route, {"address": address, "name": package.name}), evidence
        evidence = evidence if origin in (*texts.binary_evidence, "version") else ""
        if package.missing:
            return "port", texts.fix(package), evidence
        built: Answer = "as-is" if package.relation == "same-package" else "rocm-build"
        route = fill(package.route, self._values) + ("" if package.route.endswith(("`", "}")) else ".")
        return "source-build" if package.from_source else built, route, evidence


def _is_entry(path: str) -> bool:
    """Whether a program is likely to load the file, whatever it is asked to do."""
    return "/" not in path or posixpath.basename(path) in ("__init__.py", "__main__.py")
