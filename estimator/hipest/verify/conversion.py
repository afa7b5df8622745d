"""Puts texts through hipify-perl, and compares what a converter changed with what the scan said it would."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from hipest.errors import HipestError
from hipest.model import Site
from hipest.util import hipify_perl
from hipest.util.progress import Progress
from hipest.verify.findings import Findings
from hipest.verify.report import Gap, Rewrites
from hipest.verify.sources import SourceLines, SourceTexts
from hipest.verify.tools import GET_HIPIFY, Runner

# Perl takes as long to load the script as to convert a small file.
_BATCH = 8
_PROBE = "cudaMalloc(&memory, 4);\n"


class Converted(NamedTuple):
    added: str
    """The line that the converter put at the top, if any."""
    text: str

    def for_compiler(self) -> str:
        """With the line numbers of the original."""
        return f"{self.added}\n#line 1\n{self.text}" if self.added else self.text


def convert_all(
    texts: Mapping[str, str], script: Path | None, runner: Runner, progress: Progress | None
) -> dict[str, Converted]:
    """A file is left out if the time ran out on it."""
    if script is None:  # a PyTorch extension can be checked without it, so it is missed only here
        raise HipestError(f"hipify-perl is not on PATH. {GET_HIPIFY}")
    distinct = list(dict.fromkeys([_PROBE, *texts.values()]))
    names = {text: f"{number}.cu" for number, text in enumerate(distinct)}
    for text, name in names.items():
        (runner.folder / name).write_bytes(text.encode(errors="replace"))

    done: dict[str, Converted] = {}

    def convert(batches: list[list[str]], progress: Progress | None = None) -> None:
        commands = [hipify_perl.command(script, [names[text] for text in batch]) for batch in batches]
        for batch, (code, output) in zip(batches, runner.run(commands, progress), strict=True):
            if code:
                raise hipify_perl.failure(script, code, output)
            if code is None:
                continue
            for text in batch:
                after = (runner.folder / names[text]).read_bytes().decode(errors="replace")
                done[text] = split_added_line(text, after)

    convert([[_PROBE]])
    if _PROBE not in done or "hipMalloc" not in done[_PROBE].text:
        raise HipestError(
            f"{script} did not convert cudaMalloc, so it is no working hipify-perl. {GET_HIPIFY}"
        )
    size = min(_BATCH, len(distinct) // runner.jobs + 1)
    batches = [distinct[start : start + size] for start in range(1, len(distinct), size)]
    convert(batches, progress)
    # One slow file should not cost the rest of its batch. A second run starts from HIPIFY's own backup.
    convert([[text] for batch in batches if len(batch) > 1 for text in batch if text not in done])
    return {path: done[text] for path, text in texts.items() if text in done}


def split_added_line(before: str, after: str) -> Converted:
    if after.count("\n") == before.count("\n") + 1 and after.startswith("#include"):
        first, _, rest = after.partition("\n")
        return Converted(first, rest)
    return Converted("", after)


def compare_rewrites(
    sources: SourceTexts, wanted: Collection[str], converted: Mapping[str, Converted], findings: Findings
) -> Rewrites:
    files = lines = lines_with_site = renamed = rewritten = 0
    for path in (path for path in sources.scanned if path in wanted):
        if reason := _obstacle(path, sources, converted):
            findings.gaps.append(Gap("not-run", path, None, reason))
            continue
        files += 1
        before, after = sources.text[path], converted[path].text
        old, new = before.split("\n"), after.split("\n")
        for line in _changed_code(before, after):
            lines += 1
            if findings.at(path, line):
                lines_with_site += 1
            else:
                message = f"It became: {new[line - 1].strip()[:200]}"
                findings.disagree("rewritten-without-site", path, line, message)
        for site in (site for site in findings.in_file(path) if _is_renamed(site, old)):
            renamed += 1
            if _span(site, new).count(site.hip or "") > _span(site, old).count(site.hip or ""):
                rewritten += 1
            else:
                findings.overturned.add(site)
                message = f"{site.symbol} did not become {site.hip}"
                findings.disagree("not-rewritten", path, site.line, message, site.rule)
    return Rewrites(files, lines, lines_with_site, renamed, rewritten)


def _obstacle(path: str, sources: SourceTexts, converted: Mapping[str, Converted]) -> str | None:
    if path not in sources.text:
        return "It could not be read."
    if path not in converted:
        return "hipify-perl ran out of time."
    if converted[path].text.count("\n") != sources.text[path].count("\n"):
        return "The converter changed the number of lines, so they cannot be matched."
    return None


def _span(site: Site, lines: list[str]) -> str:
    return re.sub(r"\s*::\s*", "::", "\n".join(lines[site.line - 1 : site.end_line]))


def _is_renamed(site: Site, lines: list[str]) -> bool:
    """A name that is reached through an alias or `using` is rewritten there, not here."""
    return (
        site.verdict == "auto" and site.hip not in (None, site.symbol) and site.symbol in _span(site, lines)
    )


def _changed_code(before: str, after: str) -> list[int]:
    if before == after:
        return []
    old, new = SourceLines(before).code(), SourceLines(after).code()
    return [line for line in old if line not in new or _without_std(old[line]) != _without_std(new[line])]


def _without_std(tokens: list[str]) -> list[str]:
    """PyTorch writes ::max for std::max, which is no work."""
    return [token for token in tokens if token != "std"]
