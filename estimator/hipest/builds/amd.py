"""What the build files do for AMD: whether there is an AMD build, where, and with which settings.

There is one where a build, under switches that a user can set, reaches a call for AMD's compiler or
toolkit and no fatal error about those switches. Only the systems that are not parsed are searched instead.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain

from msgspec.structs import replace

from hipest.builds.evaluate import Builds
from hipest.builds.files import is_own, nested
from hipest.builds.record import BuildTarget, EvaluatedBuild, Refusal, Word, option_values
from hipest.model import Hint
from hipest.model.amd_build import BuildFile
from hipest.model.compat import FOLDER
from hipest.model.findings import BUILD_GAP
from hipest.model.notes import UNKNOWN, Command, Mark, Notes, Use
from hipest.rules.ruleset import RuleSet
from hipest.util.groups import group_by
from hipest.util.paths import folder_of, folders_above
from hipest.util.words import count, place

_MACRO = re.compile(r"(?:[-/]D|(?<!\w))(_*[A-Z]\w*)")
_IN_COMPAT = re.compile(rf"(?:^|^-I|^-include|[/=]){FOLDER}(?:/|$)")


def parent_of(folder: str) -> str:
    return folder_of(folder[:-1])


def _live(words: Iterable[Word]) -> list[Word]:
    return [word for word in words if not word.off]


def _flags_of(target: BuildTarget) -> list[Word]:
    return _live(chain(target.flags, *{id(flags): flags for flags in target.source_flags.values()}.values()))


def _definitions(flags: Iterable[Word]) -> Iterator[tuple[str, str, Word]]:
    for word in dict.fromkeys(option_values(flags, "-D")):
        name, _, value = word.text.partition("=")
        yield name, value or "1", word


def _argument_lines(commands: Iterable[Command]) -> dict[tuple[int, str], int]:
    """By its command's first line and its text: the line on which a word stands."""
    return {
        (command.line, word): line
        for command in nested(commands)
        for text, line in zip(command.arguments, command.argument_lines, strict=False)
        for word in re.findall(r"[\w-]+", text)
    }


class _Evaluated:
    """Sums up the evaluation for AMD, file by file."""

    def __init__(self, builds: Builds, rules: RuleSet) -> None:
        self._cuda, (self._build, self._switches) = builds.for_cuda, builds.for_amd
        self._rules, self._words = rules, rules.data.components.build
        build = self._build
        self.files = defaultdict[str, BuildFile](
            BuildFile, {path: BuildFile() for path in builds.scripts.paths()}
        )
        self.doubtful = {top for top, problem in build.tops.items() if problem}
        self.doubtful |= {build.top_of(file) for file, _ in build.not_understood}
        self.dead = {build.top_of(each.file) for each in build.refusals if self._is_about_amd(each)}
        """The tops that refuse to build for AMD, or that nothing leads to."""
        self.dead |= set(filter(self._is_left_out, build.fragments))
        self.tops: dict[str, str] = {}
        """Those that build for AMD, each with the first file that calls for its compiler."""
        for word in sorted(self._counted(build.languages), key=lambda word: word.line):
            if word.text == "HIP" and word.file:
                self.files[word.file].toolchain = self.files[word.file].toolchain or word.line
                self.tops.setdefault(build.top_of(word.file), word.file)
        targets, shared = defaultdict(list), defaultdict(list)
        for target in (target for target in build.targets if not target.off):
            targets[target.top].append(target)
        for flag in _live(build.flags):
            shared[build.top_of(flag.file)].append(flag)
        for top in (top for top in build.tops if top not in self.dead):
            own = [
                target for target in targets[top] if top not in self.tops or self._vendors(target) != {"CUDA"}
            ]
            flags = [*shared[top], *(flag for target in own for flag in _flags_of(target))]
            self._note_macros(top, flags)
            self._note_forced(top, own, flags)
            self._note_names(top, own, flags)
        self._note_the_rest()

    def _is_about_amd(self, refusal: Refusal) -> bool:
        """A user can get round one that also hangs on another option."""
        is_amds = self._rules.data.amd_build.amd_switch.fullmatch
        options = {name for name in refusal.switches if name in self._build.options}
        is_all_amds = all(name in self._switches or is_amds(name) for name in refusal.switches)
        return bool(refusal.switches) and is_all_amds and len(options) <= 1

    def _is_left_out(self, fragment: str) -> bool:
        """A `CMakeLists.txt` without a project, under a project that was understood and never adds it."""
        above = (f"{folder}CMakeLists.txt" for folder in folders_above(folder_of(fragment)))
        outer = next((self._build.top_of(path) for path in above if path in self._build.files), None)
        return outer is not None and outer not in self.doubtful and outer not in self._build.fragments

    def _counted(self, words: Iterable[Word]) -> list[Word]:
        return [word for word in _live(words) if self._build.top_of(word.file) not in self.dead]

    def _vendors(self, target: BuildTarget) -> set[str]:
        """By its compilers, where the build spells them out."""
        tools = _live(chain(*target.compilers.values()))
        words = [*tools, *_flags_of(target)] if tools else []
        return set(filter(None, map(self._words.tools.language_of, {word.text for word in words})))

    @cached_property
    def left_to_nvcc(self) -> set[str]:
        """The sources that no compiler but nvcc gets, even with the switches for AMD."""
        by_nvcc, by_others = set[str](), set[str]()
        for target in (target for target in self._build.targets if not target.off):
            is_cudas = self._vendors(target) == {"CUDA"}
            for path in (word.text for word in _live(target.sources)):
                (by_nvcc if is_cudas or path in target.as_cuda else by_others).add(path)
        return by_nvcc - by_others

    def sources_without(self, macro: str) -> set[str]:
        """Where only some targets are given a macro: the sources of the others."""

        def has(flags: Iterable[Word]) -> bool:
            return any(name == macro for name, _, _ in _definitions(flags))

        given, others = set[str](), set[str]()
        for target in (target for target in self._build.targets if not target.off):
            (given if has(_flags_of(target)) else others).update(word.text for word in _live(target.sources))
        return others - given if given and not has(_live(self._build.flags)) else set()

    @cached_property
    def _for_nvidia(self) -> set[tuple[str, str]]:
        """The macros that are sure to be defined without AMD's compiler."""
        targets = (each for each in self._cuda.targets if not each.off and "HIP" not in self._vendors(each))
        flags = [*_live(self._cuda.flags), *(flag for target in targets for flag in _flags_of(target))]
        return {(name, value) for name, value, word in _definitions(flags) if word.sure}

    def _note_macros(self, top: str, flags: Sequence[Word]) -> None:
        macros, main = self._rules.macros, self.files[self.tops.get(top, top)]
        main.makes_up_macros |= top in self.doubtful or any(flag.text == UNKNOWN for flag in flags)
        for name, value, word in _definitions(flags):
            main.makes_up_macros |= UNKNOWN in name
            if value == "0" or not name.isidentifier():
                continue
            for macro in (name, value) if value.isidentifier() else (name,):
                option = self._build.options.get(macro, word)
                self.files[option.file or top].macros.setdefault(macro, option.line)
            if top in self.tops and value.isdecimal():
                if name in (*macros.versions, *macros.architecture):
                    main.versions[name] = value
                    main.macros.setdefault(name, word.line if word.file == self.tops[top] else main.toolchain)
                elif (name, value) not in self._for_nvidia:
                    main.for_amd_only[name] = value

    def _note_forced(self, top: str, targets: Sequence[BuildTarget], flags: Sequence[Word]) -> None:
        forced = self.files[top].forced = {word.text: set() for word in option_values(flags, "-include")}
        having = defaultdict[str, set[str]](set)
        for target in targets if forced else ():
            common = {word.text for word in option_values(_live(target.flags), "-include")}
            for source in _live(target.sources):
                own = option_values(_live(target.source_flags.get(source.text, ())), "-include")
                having[source.text] |= common | {word.text for word in own}
        for path, headers in having.items():
            if path.endswith(tuple(self._rules.data.extensions["source"])):
                for header in forced.keys() - headers:
                    forced[header].add(path)

    def _note_names(self, top: str, targets: Sequence[BuildTarget], flags: Sequence[Word]) -> None:
        words = [*flags, *(link for target in targets for link in _live(target.links))]
        texts = {word.text.removeprefix("-I").removeprefix("-l") for word in words}
        texts |= {posixpath.basename(word.text) for target in targets for word in _live(target.sources)}
        if top.endswith(".py"):  # a script learns where a library lies from a variable that is named for it
            texts |= {name for name, option in self._build.options.items() if option.file == top}
        self.files[self.tops.get(top, top)].names |= set(re.findall(r"[\w.+-]+", " ".join(texts)))

    def _note_the_rest(self) -> None:
        build, files = self._build, self.files
        for word in self._counted([*build.named, *build.links]):
            if (top := build.top_of(word.file)) in self.tops:
                files[self.tops[top]].names.update(re.findall(r"[\w.+-]+", posixpath.basename(word.text)))
        for word in self._counted(build.templates):
            files[word.file].makes_up_macros = True
        for word in self._counted(build.absent):
            if word.sure and not word.text.startswith(("/", "../")):
                files[word.file].absent.append(word.text)
        defined = {macro for file in files.values() for macro in file.macros}
        is_open = any(file.makes_up_macros for file in files.values())
        for name, option in build.options.items():
            if is_open and name in self._switches and build.top_of(option.file) in self.tops:
                files[option.file].macros.setdefault(name, option.line)
            elif name not in defined:
                files[option.file].only_asked.append(name)
        unknown = set()
        for tool, sources in (run for run in build.converters if self._counted([run.tool])):
            file = files[top := build.top_of(tool.file)]
            file.converter = "pytorch" if tool.text == "pytorch" else "hipify"
            file.converted |= {word.text for word in _live(sources)}
            # PyTorch also converts the headers that the sources include.
            unknown |= set() if _live(sources) and file.converter == "hipify" else {top}
        for top in unknown:
            files[top].converted = set()

    def has_branch_for_amd(self, path: str) -> bool:
        """Whether some of its lines run for one vendor alone."""
        top = self._build.top_of(path)
        if top in self.dead or top not in self.tops:
            return False
        cuda, amd = (
            {lines for lines, off in build.arms.get(path, {}).items() if not off}
            for build in (self._cuda, self._build)
        )
        return bool(self.files[path].toolchain or amd - cuda)


class BuildFiles:
    def __init__(
        self, builds: Builds, searched: Mapping[str, BuildFile], rules: RuleSet, follow_amd: bool
    ) -> None:
        """Without `follow_amd`, no file counts as part of an AMD build."""
        self.builds, self._rules, self._words = builds, rules, rules.data.amd_build
        self.follow_amd = follow_amd
        self._evaluated = _Evaluated(builds, rules)
        self.left_out = self._evaluated.dead & builds.for_cuda.fragments
        """The parts of a CMake build that it never adds."""
        self._searched = {path: file for path, file in searched.items() if path not in builds.for_cuda.files}
        files = self._evaluated.files | self._searched
        self.files = {path: files[path] for path in sorted(files, key=self._prominence)}
        """The project's main files first."""
        self._starts = {
            folder_of(path.replace("../", ""))
            for path in files
            if posixpath.basename(path) in self._words.main_files
        }
        self._cmake_folders = {
            folder_of(path.replace("../", "")) for path in files if path.endswith("CMakeLists.txt")
        }
        self.for_amd = {path: file for path, file in self.files.items() if file.toolchain and follow_amd}
        self.roots = tuple(sorted({self.project_of(path) for path in self.for_amd}))
        """The folders that have an AMD build."""

    def _prominence(self, path: str) -> tuple[bool, bool, int, str]:
        return (
            not self.is_own(path),
            posixpath.basename(path) not in self._words.main_files,
            path.count("/"),
            path,
        )

    def is_own(self, path: str) -> bool:
        return is_own(path, self._rules)

    def root_of(self, path: str) -> str:
        """The folder whose build reads or runs the file."""
        folder = "" if path.startswith("../") else folder_of(path)  # what lies above the scan holds all of it
        while folder and folder not in self._starts and self.is_own(parent_of(folder)) == self.is_own(folder):
            folder = parent_of(folder)
        return folder

    def project_of(self, path: str) -> str:
        """Like `root_of`, but a `CMakeLists.txt` is part of those above it."""
        root = folder = self.root_of(path)
        while folder and root in self._cmake_folders and self.is_own(path):
            folder = parent_of(folder)
            root = folder if folder in self._cmake_folders else root
        return root

    def naming(self, macro: str) -> tuple[str, int] | None:
        """Where the build names the macro, in a file that builds for AMD if there is one."""
        files = (*self.for_amd.items(), *self.files.items())
        return next(((path, file.macros[macro]) for path, file in files if macro in file.macros), None)

    def never_passed(self) -> set[str]:
        """The options that reach no compiler, so that code which tests a macro of their name sees none."""
        files = self.files.values()
        if any(file.makes_up_macros for file in files):
            return set()
        return {name for file in files for name in file.only_asked} - self.defined()

    def defined(self) -> set[str]:
        """The macros that a build for AMD may define. A template defines none by itself."""
        is_idle = bool(self.builds.for_cuda.tops) and not self.for_amd
        files = (
            file for path, file in self.files.items() if not (is_idle and path.endswith((".in", ".h.cmake")))
        )
        return {name for file in files for name in file.macros}

    @cached_property
    def mentioned(self) -> set[str]:
        """All that some build may define, under any switches and whether or not it was understood."""
        return set(_MACRO.findall(self._text)).union(*(file.macros for file in self.files.values()))

    @cached_property
    def named(self) -> set[str]:
        """The words of all build files, in lower case."""
        searched = (name for file in self._searched.values() for name in file.names)
        return set(map(str.lower, [*re.findall(r"[\w.+-]+", self._text), *searched]))

    @cached_property
    def _text(self) -> str:
        scripts = self.builds.scripts
        commands = (command for path in scripts.paths() for command in nested(scripts.get(path)))
        return " ".join({text for each in commands if each.name != "message" for text in each.arguments})

    @cached_property
    def compiling(self) -> dict[str, set[str]]:
        """For each source of a target, under any switches: the top files of those builds."""
        tops = defaultdict(set)
        for target in (*self.builds.for_cuda.targets, *self.builds.for_amd[0].targets):
            for word in target.sources:
                tops[word.text].add(target.top)
        return dict(tops)

    @cached_property
    def _by_folder(self) -> dict[str, set[str]]:
        """The top files of the builds that compile something, or that could not be read."""
        build, is_other = self.builds.for_cuda, re.compile(self._words.other_systems).fullmatch
        tops = {target.top for target in build.targets if target.opaque}.union(*self.compiling.values())
        tops |= {top for top, problem in build.tops.items() if problem}
        tops |= {path for path in self._searched if is_other(posixpath.basename(path))}
        return {folder: set(found) for folder, found in group_by(folder_of, tops).items()}

    def builds_of(self, source: str) -> set[str]:
        """The top files of the builds that name the source, or else of the nearest ones above it."""
        above = filter(None, map(self._by_folder.get, folders_above(source)))
        return self.compiling.get(source) or next(above, set())

    def has_amd_build(self, source: str) -> bool:
        """Whether its build can be switched to AMD's compiler, or one beside it."""
        is_named = self.follow_amd and not self.builds_of(source).isdisjoint(self._evaluated.tops)
        return is_named or source.startswith(self.roots)

    def sources_without(self, switch: str, sources: Iterable[str]) -> set[str]:
        """Those of them that nothing shows to be compiled with a switch for AMD."""
        if switch in self.defined() or any(file.makes_up_macros for file in self.files.values()):
            return self._evaluated.sources_without(switch).intersection(sources)
        return set(sources)

    def is_only_searched_for(self, header: str) -> bool:
        """Whether it is force-included by a file that is not evaluated, and so for sources unknown."""
        forced = (written for file in self._searched.values() for written in file.forced)
        return posixpath.basename(header) in map(posixpath.basename, forced)

    def is_left_to_nvcc(self, source: str) -> bool:
        """A script beside the build, such as `build_hip.sh`, may compile it all the same."""
        scripts = (path for path in self.for_amd if path in self._searched)
        folders = map(self.root_of, scripts)
        return source in self._evaluated.left_to_nvcc and not any(map(source.startswith, folders))

    @cached_property
    def using_compat(self) -> set[str]:
        """The top files of the builds that, set for AMD, give a compiler the folder of `hipest fix`."""
        build = self.builds.for_amd[0]
        given = [(build.top_of(word.file), word) for word in _live([*build.flags, *build.stand_ins])]
        given += ((each.top, word) for each in build.targets if not each.off for word in _flags_of(each))
        tops = {path for path, file in self._searched.items() if FOLDER in file.names}
        return tops | {top for top, word in given if _IN_COMPAT.search(word.text)}

    def with_answers(self, notes: Mapping[str, Notes]) -> dict[str, Notes]:
        """With what each evaluated file compiles and links, and whether it has a branch for AMD."""
        build, known = self.builds.for_cuda, self._rules.ecosystem
        own = {name.lower() for name in (*build.projects, *(target.name for target in build.targets))}
        links = defaultdict[str, dict[Use, None]](dict)
        lines_in = cache(lambda path: _argument_lines(self.builds.scripts.get(path)))
        given = chain(build.links, build.flags, *((*each.links, *each.flags) for each in build.targets))
        for text, file, line in dict.fromkeys(word[:3] for word in given):
            found = known.pattern("link").search(text)
            if (name := found[1] if found else text).lower() not in own and re.fullmatch(r"\w[\w-]*", name):
                links[file][Use(name, lines_in(file).get((line, name), line))] = None
        making = {target.top for target in build.targets} | {
            top for top in build.tops if top.endswith("CMakeLists.txt")
        }
        sources, made = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for target in build.targets:
            made[target.file] += [target.name] if target.kind == "library" else []
            sources[target.file] += (word.text for word in target.sources)
        answered = {
            path: replace(
                file,
                compiles=sources[path],
                provides=made[path],
                marks=self._with_reach(path, file),
                links=self._merged(file.links, links[path], top),
                rocm_branch=self._evaluated.has_branch_for_amd(path),
            )
            for path, file in notes.items()
            if known.kind_of(path) in ("cmake", "make")
            if (top := build.top_of(path)) in making and not build.tops[top]
        }
        return {**notes, **answered}

    def _with_reach(self, path: str, file: Notes) -> list[Mark]:
        """A setting holds for AMD unless its line is off there, or the file sets up AMD's compiler itself."""
        if file.rocm_branch:
            return file.marks
        settings, build = (
            {each.id for each in self._rules.ecosystem.family("settings")},
            self.builds.for_amd[0],
        )
        return [
            replace(mark, reaches_amd=mark.rule in settings and not build.off_at(path, mark.line))
            for mark in file.marks
        ]

    def _merged(self, written: Sequence[Use], linked: Collection[Use], top: str) -> list[Use]:
        """The text tells a word's own line, and what a build that was not all understood may link."""
        names = {use.name for use in linked}
        kept = [use for use in written if use.name in names or top in self._evaluated.doubtful]
        names -= {use.name for use in kept}
        return [*kept, *(use for use in linked if use.name in names)]

    def hints(self, build: EvaluatedBuild) -> Iterator[Hint]:
        """One line on what was not read, or not understood, of the project's own builds."""
        unread = {top: problem for top, problem in build.tops.items() if problem}
        unread |= {
            path: f"{path} belongs to a build system that is not evaluated"
            for path in self._searched
            if re.fullmatch(self._words.other_systems, posixpath.basename(path))
            and build.tops.keys().isdisjoint(folder_of(path) + name for name in self._words.main_files)
        }
        gaps = {
            (target.file, target.line): "a target has sources that are not known"
            for target in build.targets
            if target.opaque and not target.off
        }
        gaps = {at: why for at, why in (gaps | build.not_understood).items() if self.is_own(at[0])}
        if tops := sorted(unread, key=self._prominence):
            more = f" So it is with {count(len(tops) - 1, 'more build file')}." if tops[1:] else ""
            message = (
                f"{unread[tops[0]]}.{more} There the components come from includes, macros and folder names."
            )
            yield Hint("components", tops[0], None, f"{BUILD_GAP} read: {message}")
        if gaps:
            (file, line), why = min(gaps.items(), key=lambda gap: (self._prominence(gap[0][0]), gap[0][1]))
            more = f", and in {count(len(gaps) - 1, 'more place')}" if len(gaps) > 1 else ""
            yield Hint(
                "components", file, line, f"{BUILD_GAP} understood: at {place(file, line)} {why}{more}."
            )
