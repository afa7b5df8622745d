"""Whose code each file is, and what the estimate leaves out."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain

from hipest.builds.amd import BuildFiles
from hipest.errors import UnreadableError
from hipest.model import NotSized, Origin, Skipped, SourceFile
from hipest.model.compat import FOLDER
from hipest.model.facts import Extent, Facts, Include
from hipest.model.notes import Notes
from hipest.model.project import Project, State, Unit
from hipest.model.tree import Listing, Tree
from hipest.plan.figures import language_size
from hipest.rules.ruleset import RuleSet
from hipest.util.files import decode, is_inside, relative
from hipest.util.paths import matches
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


def not_sized(project: Project, listing: Listing, modules: list[str], used: Set[str]) -> Iterator[NotSized]:
    """`used` are the ignored paths from which the build takes GPU code."""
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
        detail = (
            "Ignored by git, yet the build takes GPU code from it." if path in used else "Ignored by git."
        )
        yield NotSized("ignored", path, detail, sites=int(path in used))
    yield from _unresolved(project)


def ignored_in_use(tree: Tree, listing: Listing, project: Project, sought: Iterable[str]) -> Iterator[str]:
    """The ignored files and folders with GPU code that a source includes, or that the build looks for."""
    if not listing.ignored:
        return
    endings, stems = project.rules.data.gpu_extensions, set(map(stem_of, listing.files))
    anywhere = (re.sub(r"^(\.\./)+(?=\*\*)", "", each) for each in sought)
    patterns = {re.sub(r"CMakeLists\.txt$", "**", each) for each in anywhere}
    patterns = {each for each in patterns if each.endswith((*endings, "*"))}
    unsized = (unit for unit in project.units if not (unit.sized or unit.unreached))
    included = [
        u.path for u in unsized if u.facts.has_gpu_code or any(map(project.rules.is_known, u.facts.names))
    ]
    for entry in listing.ignored:
        near = [each for each in patterns if _may_lead_to(each, entry)]
        walk = os.walk(tree.root / entry) if near else ()
        inside = (relative(f"{folder}/{name}", tree.root) for folder, _, names in walk for name in names)
        # A converter or CMake leaves such files too: the copy of a source, or the probe of a compiler.
        sources = (
            path for path in chain([entry], inside) if path.endswith(endings) and "CMakeFiles/" not in path
        )
        taken = (path for path in sources if any(matches(each, path) for each in near))
        if any(stem_of(path) not in stems for path in taken) or any(p.startswith(entry) for p in included):
            yield entry


def _may_lead_to(pattern: str, entry: str) -> bool:
    start, wild, rest = pattern.partition("*")
    return start.startswith(entry) or (
        bool(wild) and entry.startswith(start) and (entry[-1] != "/" or "/" in rest)
    )


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].lower()


def absent_sources(builds: BuildFiles, listing: Listing, modules: list[str]) -> Iterator[NotSized]:
    """Sources that the build names and the tree lacks, unless a file of that stem could generate them."""
    files = (*listing.files, *listing.excluded, *listing.ignored)
    stems, unlisted = set(map(stem_of, files)), (*modules, *(path for path in files if path.endswith("/")))
    converts = any(file.converter for file in builds.files.values())  # and writes `.hip` files of any name
    named = {path: file for file in filter(builds.is_own, builds.files) for path in builds.files[file].absent}
    for path, file in named.items():
        if not (stem_of(path) in stems or path.startswith(unlisted) or (converts and path.endswith(".hip"))):
            yield NotSized("include", path, f"{file} names this source, which is not in the tree.")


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


def missing_includes(unit: Unit, rules: RuleSet) -> Iterator[Include]:
    """The live includes that were not found, and are not NVIDIA's, AMD's or the system's."""
    for include in (include for include, target in unit.includes() if target is None):
        name = include.path
        is_known = (
            rules.libraries.of_header(name) or rules.patterns["hip_header"].match(name) or FOLDER in name
        )
        foreign = is_known or rules.patterns["system_header"].fullmatch(name)
        if not foreign and unit.state(include.place.branch) < State.OFF:
            yield include


def _unresolved(project: Project) -> Iterator[NotSized]:
    includers: dict[str, list[str]] = defaultdict(list)
    for unit in project.files():
        for include in (each for each in missing_includes(unit, project.rules) if not each.angled):
            includers[include.path].append(f"{unit.path}:{include.place.line}")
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
            extent = facts.extents.get(key, Extent(0, 0, marked))
            lines = facts.lines if language.is_whole(path) else extent.lines
            detail = f"{language_size(lines, language.name)}. {language.route}"
            sites = 0 if language.portable else max(marked, 1)
            counts = extent.kernels, extent.routines
            yield NotSized("language", path, detail, language.name, lines, language.route, sites, *counts)


def python_kernels(notes: Mapping[str, Notes], rules: RuleSet) -> Iterator[NotSized]:
    for dialect in rules.ecosystem.python.dialect:
        for path, file in notes.items():
            if number := file.kernels.get(dialect.name):
                detail = f"{count(number, f'{dialect.name} kernel')}. {dialect.note}"
                lines, sites = file.kernel_lines[dialect.name], 0 if dialect.portable else number
                yield NotSized("kernel", path, detail, dialect.name, lines, dialect.note, sites, number)
