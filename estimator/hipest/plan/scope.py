"""Whose code each file is, and what the estimate leaves out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from hipest.errors import UnreadableError
from hipest.model import NotSized, Origin, Skipped, SourceFile
from hipest.model.facts import Facts
from hipest.model.notes import Notes
from hipest.model.project import Project, State
from hipest.model.tree import Listing, Tree
from hipest.plan.figures import language_size
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode, is_inside
from hipest.util.words import and_more, count


def submodules(tree: Tree) -> list[str]:
    """The folders under the scanned one that `.gitmodules` names."""
    text, prefix = "", tree.prefix
    with suppress(UnreadableError):
        text = decode(tree.read("../" * prefix.count("/") + ".gitmodules"))
    written = re.findall(r"(?m)^\s*path\s*=\s*(.*?)\s*$", text)
    paths = (path.strip('"').rstrip("/") + "/" for path in written)
    return sorted(path.removeprefix(prefix) for path in paths if is_inside(path, prefix) or not prefix)


def source_files(project: Project, modules: list[str]) -> tuple[SourceFile, ...]:
    vendored = project.rules.patterns["vendored"].search
    originals: set[int] = set()
    described = {}
    # Of identical files, the project's own one with the shortest path is the original.
    for unit in sorted(project.files(), key=lambda u: (bool(vendored(u.path)), u.path.count("/"), u.path)):
        scope: Origin = "own"
        if vendored(unit.path) or unit.path.startswith(tuple(modules)):
            scope = "vendored"
        elif id(unit.facts) in originals and unit.facts.lines:
            scope = "copy"
        elif unit.facts.generated:
            scope = "generated"
        originals.add(id(unit.facts))  # equal contents share one Facts
        targets = [project.units[target] for _, target in unit.taken_includes()]
        includes = tuple(sorted({target.path for target in targets if target.sized}))
        described[unit.path] = SourceFile(unit.path, unit.facts.lines, scope, includes)
    return tuple(described[path] for path in sorted(described))


def not_sized(project: Project, listing: Listing, modules: list[str]) -> Iterator[NotSized]:
    everything = (*listing.files, *listing.excluded, *listing.ignored)
    words = project.rules.data.submodules
    for module in modules:
        if not any(path.startswith(module) or is_inside(module, path) for path in everything):
            sites = 1 if re.search(words.gpu, module) else 0
            detail = "This submodule is not checked out."
            yield NotSized("submodule", module, detail, route=words.route, sites=sites)
    endings = ("/", *project.rules.c_extensions)
    for path in (path for path in listing.excluded if path.lower().endswith(endings)):
        yield NotSized("excluded", path, "Left out by an exclude pattern.")
    for path in (path for path in listing.ignored if path.lower().endswith(endings)):
        yield NotSized("ignored", path, "Ignored by git.")
    yield from _unresolved(project)
    yield from _absent_sources(project, everything, modules)


def _absent_sources(project: Project, files: Sequence[str], modules: list[str]) -> Iterator[NotSized]:
    """Sources that the AMD build names and the tree lacks, unless a file of that stem could generate them."""
    stems = {path.rpartition("/")[2].partition(".")[0] for path in files}
    unlisted = (*modules, *(path for path in files if path.endswith("/")))
    for path, named_by in project.amd.sources.items():
        if path.rpartition("/")[2].partition(".")[0] not in stems and not path.startswith(unlisted):
            yield NotSized("include", path, f"{named_by} names this source, which is not in the tree.")


def context_headers(tree: Tree, headers: Iterable[str], include_dirs: Sequence[str]) -> Iterator[NotSized]:
    """The headers that were read but not sized. Those that `-I` finds outside the checkout are not listed."""
    beyond = "../" * (tree.prefix.count("/") + 1)
    given = tuple(f"{folder}/" for folder in include_dirs)
    for path in headers:
        if not (path.startswith(beyond) and path.startswith(given)):
            yield NotSized("context", path, "Included by scanned code, and read only for its declarations.")


def unbuilt_files(project: Project, candidates: Iterable[str]) -> Iterator[NotSized]:
    sized = {unit.path for unit in project.files()}
    for path in (path for path in candidates if path not in sized):
        yield NotSized("unbuilt", path, "Not in the compilation database, nor included by a file in it.")


def joined(listed: Sequence[NotSized], more: Iterable[NotSized]) -> tuple[NotSized, ...]:
    """Both, sorted, with no second entry for a file that is listed itself or through its folder."""
    known = {gap.path for gap in listed if gap.kind not in ("include", "kernel", "language")}
    folders = tuple(path for path in known if path.endswith("/"))
    fresh = {gap.path: gap for gap in more if gap.path not in known and not gap.path.startswith(folders)}
    return tuple(sorted([*listed, *fresh.values()]))


def _unresolved(project: Project) -> Iterator[NotSized]:
    rules = project.rules
    includers: dict[str, list[str]] = defaultdict(list)
    for unit in project.files():
        for include, target in unit.includes():
            name = include.path
            is_known = rules.libraries.of_header(name) or rules.patterns["hip_header"].match(name)
            foreign = is_known or include.angled or rules.patterns["system_header"].fullmatch(name)
            if target is None and not foreign and unit.state(include.place.branch) < State.OFF:
                includers[name].append(f"{unit.path}:{include.place.line}")
    for path, places in includers.items():
        yield NotSized("include", path, f"Not found. Included at {and_more(places[0], len(places) - 1)}.")


def unparsed(notes: Mapping[str, Notes]) -> Iterator[NotSized]:
    why = "Python cannot parse it, so only its imports, fully spelt names and quoted kernels were read."
    return (NotSized("unread", path, why) for path, file in notes.items() if file.unparsed)


def unread(skipped: Iterable[Skipped]) -> Iterator[NotSized]:
    return (NotSized("unread", entry.file, entry.reason) for entry in skipped)


def other_languages(files: Mapping[str, Facts], rules: RuleSet) -> Iterator[NotSized]:
    for path, facts in files.items():
        for key, marked in facts.languages.items():
            language = rules.data.languages[key]
            lines = facts.lines if language.is_whole(path) else marked
            detail = f"{language_size(lines, language.name)}. {language.route}"
            sites = 0 if language.portable else max(marked, 1)
            yield NotSized("language", path, detail, language.name, lines, language.route, sites)


def python_kernels(notes: Mapping[str, Notes], rules: RuleSet) -> Iterator[NotSized]:
    for dialect in rules.ecosystem.python.dialect:
        for path, file in notes.items():
            if number := file.kernels.get(dialect.name):
                detail = f"{count(number, f'{dialect.name} kernel')}. {dialect.note}"
                lines, sites = file.kernel_lines[dialect.name], 0 if dialect.portable else number
                yield NotSized("kernel", path, detail, dialect.name, lines, dialect.note, sites)
