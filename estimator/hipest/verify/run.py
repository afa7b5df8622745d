"""A verification from end to end: scan, convert, compile, compare."""

import os
import shlex
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from hipest.config import Settings
from hipest.errors import HipestError
from hipest.inputs.disk import DiskTree
from hipest.model import Hint, Result
from hipest.pipeline import Scan, Scanner
from hipest.util.boundary import Boundary
from hipest.util.files import shown
from hipest.util.progress import Progress
from hipest.verify.builds import BuildComparison
from hipest.verify.compiler import Compiler
from hipest.verify.conversion import Converted, compare_rewrites, convert_all
from hipest.verify.findings import COMPILE_ERROR, Findings
from hipest.verify.options import ProjectOptions
from hipest.verify.pytorch import GET_PYTORCH, ExtensionBuild, Installation, find_pytorch
from hipest.verify.report import Compilation, Share, Verification
from hipest.verify.sources import Copy, Selection, SourceTexts
from hipest.verify.tools import GET_COMPILER, Runner, Tools

Stage = Callable[[str], AbstractContextManager[Progress | None]]
"""Given the name of a step, shows its progress."""


def verify_tree(
    tree: DiskTree,
    settings: Settings,
    tools: Tools,
    stage: Stage,
    *,
    sample: int | None = None,
    with_result: bool = False,
) -> tuple[Verification, Result | None]:
    """`with_result` asks for the scan too, with the unpredicted errors as sites."""
    with tempfile.TemporaryDirectory(prefix="hipest-") as name, Scanner(settings, tree.root) as scanner:
        jobs = settings.jobs or os.cpu_count() or 1
        runner = Runner(Path(name).resolve(), jobs, tools.timeout, scanner.judge.target.name)
        with stage("Reading files") as progress:
            scan = scanner.scan_in_full(tree, progress, what_if=False)
        torch = find_pytorch(tools.python, runner) if scan.routes.pytorch else None
        if scan.routes.pytorch and not torch:
            if settings.route == "pytorch":
                raise HipestError(f"cannot check --route pytorch, as PyTorch was not found. {GET_PYTORCH}")
            # hipify-perl is all there is, so the scan to check is the one that assumes it.
            settings = replace(settings, route="hipify")
            found, result = verify_tree(tree, settings, tools, stage, sample=sample, with_result=with_result)
            reason = f"PyTorch was not found, so its extensions were taken through hipify-perl. {GET_PYTORCH}"
            return replace(found, no_pytorch=reason), result
        check = _Check(scanner, tree, scan, tools, runner, torch, sample)
        found = check.run(stage)
        if not with_result:
            return found, None
        added = check.findings.error_sites(scanner.rules.rules[COMPILE_ERROR])
        result = scanner.scan_in_full(tree, added=added).result
        note = f"{found.coverage.sentence} Its unpredicted errors are the sites of {COMPILE_ERROR}."
        return found, replace(result, hints=(Hint("verify", None, None, note), *result.hints))


class _Check:
    """Converts and compiles the files of one scan, and compares what happens with what it predicted."""

    def __init__(
        self,
        scanner: Scanner,
        tree: DiskTree,
        scan: Scan,
        tools: Tools,
        runner: Runner,
        torch: Installation | None,
        sample: int | None,
    ) -> None:
        self._result, self._routes, self._rules = scan.result, scan.routes, scanner.rules
        self._tools, self._runner, self._fixed = tools, runner, scan.fixed
        self._extensions = torch and ExtensionBuild(torch, scan.routes.extensions, runner, scanner.rules)
        inside = Boundary([tree.root / path for path in tree.starts], [*scanner.inputs.named, runner.folder])
        self._compiler = Compiler(tools.compiler, runner, scanner.rules, inside)
        self._sources = SourceTexts(tree, scan.result, scanner)
        self._selection = Selection(self._sources, scan.result, scanner, sample)
        self._options = ProjectOptions(scanner, scan, self._sources)
        self.findings = Findings(scan.result.sites, self._sources)
        self.findings.gaps += self._selection.gaps

    def run(self, stage: Stage) -> Verification:
        result, sources, findings = self._result, self._sources, self.findings
        files = self._selection.files | sources.included(self._options.forced_headers())
        by_pytorch = files & sources.included(self._routes.pytorch)
        # Where the headers of `hipest fix` do the renaming, the sources are compiled as they are.
        as_written = sources.included(filter(self._options.compat_folder, files)) - by_pytorch
        with stage("Converting") as progress:
            converted = self._convert(files - by_pytorch - as_written, by_pytorch, progress)
        rewrites = compare_rewrites(sources, files - as_written, converted, findings)
        texts = {path: text.for_compiler() for path, text in converted.items()}
        texts |= {path: text for path, text in sources.text.items() if path in as_written}
        no_compiler = self._tools.no_compiler or self._compiler.probe()
        with stage("Compiling") as progress:
            compilations = () if no_compiler else self._compile(texts, progress)
        return Verification(
            project=result.project,
            yardstick=result.yardstick,
            coverage=findings.coverage(self._selection.total, compilations),
            hipify_perl=shown(str(self._tools.hipify_perl or "")),
            pytorch=shown(self._extensions.describe()) if self._extensions else None,
            files_by_pytorch=len(by_pytorch & sources.scanned.keys()),
            compiler=None if no_compiler else shown(shlex.join(self._compiler.command)),
            no_compiler=no_compiler and shown(f"{no_compiler}. {GET_COMPILER}"),
            predicted=Share(result.summary.auto_sites, result.summary.manual_sites),
            measured=findings.measured(),
            rewrites=rewrites,
            compilations=compilations,
            disagreements=findings.disagreements(),
            gaps=tuple(sorted(set(findings.gaps), key=lambda g: (g.kind, g.file, g.line or 0, g.message))),
        )

    def _convert(
        self, by_hipify: set[str], by_torch: set[str], progress: Progress | None
    ) -> dict[str, Converted]:
        text, converted = self._sources.text, {}
        if by_hipify or not (by_torch or self._fixed):
            texts = {path: text[path] for path in sorted(by_hipify) if path in text}
            converted = convert_all(texts, self._tools.hipify_perl, self._runner, progress)
        if self._extensions:
            files = sorted(by_torch & text.keys())
            converted |= self._extensions.convert(self._sources, files, self._routes.unconverted)
        return converted

    def _compile(self, texts: dict[str, str], progress: Progress | None) -> tuple[Compilation, ...]:
        copy = Copy(self._runner.folder / "copy", self._sources, texts)
        if self._extensions:
            self._extensions.make_headers()
        commands = {path: self._command(path, copy) for path in self._selection.compiled if path in texts}
        attempts = self._compiler.compile_all(commands, progress)
        return BuildComparison(self._sources, copy, self.findings, self._rules).compare(attempts)

    def _command(self, source: str, copy: Copy) -> list[str]:
        compiler = self._compiler
        command = [*compiler.command, *copy.include_options(source), *compiler.library_options]
        on_device = source.lower().endswith(self._rules.data.gpu_extensions)
        if self._extensions and source in self._routes.pytorch:
            command += self._extensions.options(source, on_device)
        else:
            on_device |= self._options.is_for_device(source)
        if compiler.is_hipcc and not on_device:
            command += ["-x", "c++", "-D__HIP_PLATFORM_AMD__"]
        command += [
            *self._options.headers(source, copy, on_device or source in self._routes.pytorch),
            *self._options.macros(source),
        ]
        return [*command, str(copy.path(source))]
