"""A verification from end to end: scan, convert, compile, compare."""

import os
import shlex
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from hipest.config import Settings
from hipest.errors import HipestError
from hipest.inputs.disk import DiskTree
from hipest.inputs.selection import take_compat
from hipest.model import Hint, Result
from hipest.pipeline import Scan, Scanner
from hipest.util.boundary import Boundary
from hipest.util.files import shown
from hipest.util.progress import Progress
from hipest.verify.builds import BuildComparison
from hipest.verify.compiler import Compiler, compile_all
from hipest.verify.conversion import Converted, compare_rewrites, convert_all
from hipest.verify.findings import COMPILE_ERROR, Findings, coverage, error_sites
from hipest.verify.options import Copy, ProjectOptions
from hipest.verify.pytorch import GET_PYTORCH, ExtensionBuild, Installation, find_pytorch
from hipest.verify.report import Compilation, Gap, Share, Verification, describe
from hipest.verify.sources import Selection, read_sources
from hipest.verify.tools import Runner, Tools

Stage = Callable[[str], AbstractContextManager[Progress | None]]
"""Given the name of a step, shows its progress."""


class Check:
    """Converts and compiles the files of one scan, and compares what happens with what it predicted."""

    def __init__(
        self,
        scanner: Scanner,
        tree: DiskTree,
        scan: Scan,
        runner: Runner,
        torch: Installation | None,
        sample: int | None,
    ) -> None:
        result, routes, self._rules = scan.result, scan.routes, scanner.rules
        self._result, self._routes, self._runner, self._torch = result, routes, runner, torch
        self._extensions = torch and ExtensionBuild(torch, routes.extensions, runner, scanner.rules)
        self._inside = Boundary(
            [tree.root / start for start in tree.starts], [*scanner.inputs.named, runner.folder]
        )
        self._sources = read_sources(tree, result, scanner)
        self._selection = Selection(self._sources, result, scanner.inputs.build, scanner.rules, sample)
        self._fixed = take_compat(tree, tree.listing(), scanner.rules)
        self._options = ProjectOptions(scanner, scan, self._sources, self._fixed)
        self.findings = Findings(result.sites, self._sources)
        self.findings.gaps += self._selection.gaps

    def run(self, tools: Tools, stage: Stage) -> Verification:
        result, findings = self._result, self.findings
        files = self._selection.files | self._sources.included(self._options.forced_headers())
        by_pytorch = files & self._sources.included(self._routes.pytorch)
        # Where the headers of `hipest fix` do the renaming, the sources are compiled as they are.
        as_written = self._sources.included(filter(self._options.compat_folder, files)) - by_pytorch
        with stage("Converting") as progress:
            converted = self._convert(files - by_pytorch - as_written, by_pytorch, tools, progress)
        rewrites = compare_rewrites(self._sources, files - as_written, converted, findings)
        converted |= {
            path: Converted("", text) for path, text in self._sources.text.items() if path in as_written
        }
        compiler = Compiler(tools.compiler, result.yardstick.target)
        if tools.compiler and (reason := compiler.probe(self._runner, self._rules)):
            tools = tools.without_compiler(reason)
        with stage("Compiling") as progress:
            compilations = self._compile(compiler, converted, progress) if tools.compiler else ()
        return Verification(
            project=result.project,
            yardstick=result.yardstick,
            coverage=coverage(self._selection.total, compilations, result.sites, self._sources),
            hipify_perl=shown(str(tools.hipify_perl or "")),
            pytorch=self._torch and shown(self._torch.describe()),
            files_by_pytorch=len(by_pytorch & self._sources.scanned.keys()),
            compiler=shown(shlex.join(compiler.command)) if tools.compiler else None,
            no_compiler=tools.no_compiler and shown(tools.no_compiler),
            predicted=Share(result.summary.auto_sites, result.summary.manual_sites),
            measured=findings.measured(),
            rewrites=rewrites,
            compilations=compilations,
            disagreements=findings.disagreements(),
            gaps=tuple(sorted(set(findings.gaps), key=_order)),
        )

    def _convert(
        self, by_hipify: set[str], by_pytorch: set[str], tools: Tools, progress: Progress | None
    ) -> dict[str, Converted]:
        text, converted = self._sources.text, {}
        if by_hipify or not (by_pytorch or self._fixed):
            texts = {path: text[path] for path in sorted(by_hipify) if path in text}
            converted = convert_all(texts, tools.script(), self._runner, progress)
        if self._extensions:
            files = sorted(by_pytorch & text.keys())
            converted |= self._extensions.convert(self._sources, files, self._routes.unconverted)
        return converted

    def _compile(
        self, compiler: Compiler, converted: dict[str, Converted], progress: Progress | None
    ) -> tuple[Compilation, ...]:
        copy = Copy(self._runner.folder / "copy", self._sources, converted)
        if self._extensions:
            self._extensions.make_headers()
        wanted = [source for source in self._selection.compiled if source in converted]
        commands = {source: self._command(source, compiler, copy) for source in wanted}
        attempts = compile_all(commands, compiler, self._runner, self._rules, self._inside, progress)
        return BuildComparison(self._sources, copy, self.findings, self._rules).compare(attempts)

    def _command(self, source: str, compiler: Compiler, copy: Copy) -> list[str]:
        command = [*compiler.command, *copy.include_options(source), *compiler.library_options]
        on_device = source.lower().endswith(self._rules.data.gpu_extensions)
        if self._extensions and source in self._routes.pytorch:
            command += self._extensions.options(source, on_device)
        else:
            on_device |= self._sources.has_device_code(source)  # some builds give such a .cpp to nvcc
        command += [] if on_device else compiler.as_plain_cpp()
        return [
            *command,
            *self._options.headers(source, copy),
            *self._options.macros(source),
            str(copy.path(source)),
        ]


def _order(gap: Gap) -> tuple[str, str, int, str]:
    return gap.kind, gap.file, gap.line or 0, gap.message


class Verified(NamedTuple):
    verification: Verification
    amended: Result | None
    """The scan with the unpredicted errors as sites, if it was asked for."""


def run_verification(
    paths: Sequence[Path],
    settings: Settings,
    tools: Tools,
    stage: Stage = lambda _: nullcontext(),
    sample: int | None = None,
) -> Verification:
    return verify_tree(
        DiskTree(paths, settings.exclude, settings.named), settings, tools, stage, sample=sample
    ).verification


def verify_tree(
    tree: DiskTree,
    settings: Settings,
    tools: Tools,
    stage: Stage,
    *,
    sample: int | None = None,
    with_result: bool = False,
) -> Verified:
    with tempfile.TemporaryDirectory(prefix="hipest-") as name, Scanner(settings, tree.root) as scanner:
        environment = {"HIPEST_TARGET": scanner.judge.target.name}
        runner = Runner(
            Path(name).resolve(), settings.jobs or os.cpu_count() or 1, tools.timeout, environment
        )
        with stage("Reading files") as progress:
            scan = scanner.scan_in_full(tree, progress, what_if=False)
        torch = find_pytorch(tools.python, runner) if scan.routes.pytorch else None
        if scan.routes.pytorch and not torch:
            if settings.route == "pytorch":
                raise HipestError(f"cannot check --route pytorch, as PyTorch was not found. {GET_PYTORCH}")
            # hipify-perl is all there is, so the scan to check is the one that assumes it.
            settings = replace(settings, route="hipify")
            verified = verify_tree(tree, settings, tools, stage, sample=sample, with_result=with_result)
            reason = f"PyTorch was not found, so its extensions were taken through hipify-perl. {GET_PYTORCH}"
            return verified._replace(verification=replace(verified.verification, no_pytorch=reason))
        check = Check(scanner, tree, scan, runner, torch, sample)
        verification = check.run(tools, stage)
        if not with_result:
            return Verified(verification, None)
        added = error_sites(check.findings, scanner.rules.rules[COMPILE_ERROR])
        result = scanner.scan_in_full(tree, added=added).result
        note = f"{describe(verification.coverage)} Its unpredicted errors are the sites of {COMPILE_ERROR}."
        return Verified(
            verification, replace(result, hints=(Hint("verify", None, None, note), *result.hints))
        )
