"""From a scan to the files that change."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from hipest.builds.stand_in import StandIn, script
from hipest.config import Settings
from hipest.errors import HipestError
from hipest.fix.builds import LIBRARIES, SCRIPTS, LeftAloneError, Switches, libraries, plain_extensions
from hipest.fix.contents import Choice, Chooser, read_usage
from hipest.fix.edits import FileEdits
from hipest.fix.headers import edited_shims, headers
from hipest.fix.patch import FileChange
from hipest.fix.text import StoredText
from hipest.inputs.disk import DiskTree
from hipest.model import Result, Site
from hipest.model.compat import FOLDER, holds_additions, is_generated
from hipest.model.tree import Listing
from hipest.pipeline import Scanner
from hipest.rules.fixes import MAIN_HEADER, PTX_PREFIX
from hipest.rules.ruleset import RuleSet
from hipest.util.files import is_draft
from hipest.util.graph import reached
from hipest.util.progress import Progress


@dataclass
class Fix:
    before: Result
    after: Result
    """A scan of the files as the fix leaves them."""
    changes: list[FileChange] = field(default_factory=list)
    on_request: list[Site] = field(default_factory=list)
    """Sites with an edit that was not asked for."""
    has_warp_layer: bool = False
    advice: list[str] = field(default_factory=list)


class PatchedTree(DiskTree):
    """A folder as it will be after a fix, so that it can be scanned before anything is written."""

    def __init__(self, root: Path, scanner: Scanner, changes: Sequence[FileChange]) -> None:
        super().__init__([root], scanner.settings.exclude, scanner.inputs.named)
        self._new = {change.path: change.new for change in changes}

    def listing(self) -> Listing:
        listing = super().listing()
        listing.files = sorted({*listing.files, *self._new})
        return listing

    def read(self, path: str) -> bytes:
        return self._new[path] if path in self._new else super().read(path)


def plan_fix(root: Path, settings: Settings, choice: Choice, progress: Progress | None = None) -> Fix:
    with Scanner(settings, root) as scanner:
        return fix_with(scanner, root, choice, progress)


def fix_with(scanner: Scanner, root: Path, choice: Choice, progress: Progress | None = None) -> Fix:
    rules = scanner.rules
    rules.check_ids([*choice.rules, *choice.skipped_rules], "--rule or --skip-rule")
    for shim in rules.fixes.shim:
        rules.check_ids(shim.rules, f"the shim {shim.id}")
    for edit in rules.fixes.edit:
        rules.check_ids(edit.rules, f"the edit {edit.id}")
    scan = scanner.scan_in_full(scanner.tree([root]), progress, what_if=False)
    fix = Fix(scan.result, scan.result)
    known = [component.name for component in fix.before.components]
    if unknown := [name for name in choice.components if name not in known]:
        raise HipestError(f"no component is called {unknown[0]}; there are {', '.join(known)}")

    sites = [s for s in fix.before.sites if s.cures and choice.has_rule(s.rule) and choice.has_component(s)]
    _edit_sources(fix, sites, root, rules, choice.unsafe)
    edits = [rules.fixes.edits.get(cure) for site in sites for cure in site.cures]
    calls_twins = any(PTX_PREFIX.encode() in change.new for change in fix.changes)
    needs_folder = calls_twins or any(edit is None or edit.widens for edit in edits)
    needs_switch = not choice.rules and any(advisory.fixable for advisory in fix.before.advisories)
    if (root / FOLDER / MAIN_HEADER).exists() or needs_folder or needs_switch:
        _write_folder(fix, sites, root, scanner, choice, scan.stand_in)
    else:
        fix.advice += plain_extensions(scan.stand_in, fix.before.yardstick.target, _shown(root))
    fix.changes = sorted(change for change in fix.changes if change.new != change.old)
    if fix.changes:
        fix.after = scanner.scan_in_full(PatchedTree(root, scanner, fix.changes), what_if=False).result
    return fix


def _edit_sources(fix: Fix, sites: Sequence[Site], root: Path, rules: RuleSet, unsafe: bool) -> None:
    by_file: dict[str, list[Site]] = defaultdict(list)
    for site in sites:
        if not rules.fixes.edits.keys().isdisjoint(site.cures):
            asked = unsafe or _is_safe(site, rules)
            (by_file[site.file] if asked else fix.on_request).append(site)
    for path, edited in by_file.items():
        if _is_link(root, path) or not (root / path).is_file():
            fix.advice.append(f"{path} is left as it is: it is behind a link, or its name is not UTF-8.")
            continue
        old = (root / path).read_bytes()
        edits = FileEdits(old, rules)
        for site in edited:
            for edit in filter(None, map(rules.fixes.edits.get, site.cures)):
                edits.add(site, edit)
        fix.changes.append(FileChange(path, old, edits.result()))


def _is_safe(site: Site, rules: RuleSet) -> bool:
    """Of PTX, the scan has found out whether its twin is exact."""
    edits = filter(None, map(rules.fixes.edits.get, site.cures))
    return all(site.fixable if edit.within == "statement" else edit.safe for edit in edits)


def _is_link(root: Path, path: str) -> bool:
    return (root / path).resolve() != root.resolve() / path


def _write_folder(
    fix: Fix, sites: Sequence[Site], root: Path, scanner: Scanner, choice: Choice, stand_in: StandIn
) -> None:
    result, rules = fix.before, scanner.rules
    edited = PatchedTree(root, scanner, fix.changes)
    usage = read_usage(result, _files(result, choice), edited, scanner.inputs.include_dirs, rules)
    contents = Chooser(rules, result, choice).contents(sites, usage)
    fix.has_warp_layer = any(shim.halves_wavefront for shim in contents.shims)
    there, outdated = _read_folder(root), rules.fixes.fix.outdated
    scripts = {name: script(name) for name in SCRIPTS}
    kept = {n for n in scripts.keys() & there if _digest(there[n]) not in {*outdated, _digest(scripts[n])}}
    build = Switches(stand_in, result, partial(_build_file, root), kept, _shown(root)).changes(contents.links)
    texts = headers(contents, rules.fixes, there, usage.includes) | {n: scripts[n] for n in build.support}
    fix.advice += edited_shims(texts, rules.fixes)
    if build.support:
        texts[LIBRARIES] = libraries(contents.links, there.get(LIBRARIES))
    for name, text in texts.items():
        path, old = f"{FOLDER}/{name}", there.get(name)
        if _is_link(root, path):
            raise HipestError(f"{root / path} is behind a symbolic link, and hipest fix writes through none")
        if old is not None and not is_generated(old):
            if name == MAIN_HEADER or (build.edited and name in (*build.support, LIBRARIES)):
                raise HipestError(f"{root / path} was not written by hipest fix; move it away first")
            fix.advice.append(f"{path} is the project's own, and stays as it is. The AMD build uses it.")
        elif name in kept:
            fix.advice.append(
                f"{path} has been edited, and stays as it is. The AMD build runs it, so read it first, "
                "or delete it and run hipest fix again."
            )
        else:
            fix.changes.append(FileChange(path, None if old is None else _encoded(old), _encoded(text)))
    fix.changes += [FileChange(path, (root / path).read_bytes(), new) for path, new in build.edited.items()]
    fix.advice += build.advice


def _shown(root: Path) -> str:
    return str(root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root)


def _build_file(root: Path, path: str) -> StoredText:
    if _is_link(root, path) or not (root / path).is_file():
        raise LeftAloneError(f"{path} is behind a symbolic link, or its name is not UTF-8")
    return StoredText((root / path).read_bytes())


def _read_folder(root: Path) -> dict[str, str]:
    """The files of `hip_compat/` as they are on the disk, whether or not a scan lists them."""
    folder = root / FOLDER
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {
        name: (folder / name).read_bytes().decode(errors="surrogateescape")
        for name in names
        if not (is_draft(name) or _is_link(root, f"{FOLDER}/{name}"))
    }


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _digest(text: str) -> str:
    """Git may have changed the line ends."""
    return hashlib.sha256(_encoded(text.replace("\r\n", "\n"))).hexdigest()


def _files(result: Result, choice: Choice) -> set[str]:
    """Those of the chosen components, with the headers that they include."""
    includes = {
        f.path: f.includes for f in result.files if not holds_additions(f.path, f.scope == "generated")
    }
    if not choice.components:
        return set(includes)
    chosen = {site.file for site in result.sites if choice.has_component(site)}
    return reached(chosen, lambda path: includes.get(path, ()))
