"""Compare HIP with the recording of an NVIDIA GPU, and write what differs into the rules.

export HIPEST_HIPCC=DIR/hipcc/bin/hipcc
python benchmarks/census/update.py run         differences.tsv, and lists in rules/hazards/census.toml
python benchmarks/census/update.py read SRC    the lists that come from reading. SRC is hipamd/src of ROCm/clr
python benchmarks/census/update.py fixed       what still differs after hipest fix. Exits 1 if anything does
"""

import csv
import json
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from compare import after_fix, after_hipify, differences, recording
from probes import HERE, Probe
from reading import failing_calls, taken_names
from record import Results

from hipest.rules.load import load_rules

TABLE, RULES = HERE / "differences.tsv", HERE.parents[1] / "rules/hazards/census.toml"
EXCUSED = {
    r"\w+ __(sin|cos|sincos|tan|pow|fdivide)f\(.* edge": "CUDA's fast form is documented to fail there",
    r"\w+ (ll?r(int|ound)|ilogb)f?\(.* edge": "C leaves the result open",
    r"\w+ remquof?\(.* (ordinary|edge)": "C promises only the quotient's lowest three bits, which agree",
    r"\w+ [jy]nf?\(.* (ordinary|edge)": "neither vendor bounds the error of the higher orders",
    r"\w+ cuC(fmaf?|mul)\(.* edge": "the compilers fuse other products, which shows only in an overflow",
    r"device cuCdivf\(.* ordinary": "the compilers fuse other products, which shows only where they cancel",
    r"\w+ __fns\(.* ordinary": "only for an offset of INT_MIN",
    r"host alignof .*": "HIP aligns vectors of 32 bytes more strictly, on both sides alike",
}
"""Differences that no sound program counts on, by side, call and kind."""
ELSEWHERE = {
    r"(min|max)\(.*": "mixed-min-max",
    r"__saturatef\(.*": "saturated-nan",
    r"__frsqrt_rn\(.*": "approximate-root",
    r"[<>!]=?\(\w+2, .*": "pair-comparison",
    r"[<>]=\(__half, .*": "half-order",
    r"\(.*fp8.*": "fp8-fnuz-target",
    r"\(.*\)\((__half|__nv_bfloat16)\)": "unclamped-cast",
}
"""Differences whose rule lists no names of the census."""
UNCURED = r"\w+ (\(.*\)\(__nv_bfloat16\)|cub::\w*(::)?\w*WarpStriped\w*\(.*)"
"""No header can replace a member of HIP's bfloat16, or the order of a warp-striped tile. Their sites stay."""


class Row(NamedTuple):
    side: str
    call: str
    kind: str
    example: str
    """The arguments, CUDA's result, then HIP's."""
    rule: str = ""
    excuse: str = ""


def rows_of(probes: Sequence[Probe], recorded: Results, simulated: Results) -> Iterator[Row]:
    for number, results in simulated.items():
        probe = probes[number]
        found = differences(probe, recorded[number], results)
        for kind, example in found.items():
            row = Row(probe.side, str(probe), kind, example)
            excuses = (why for test, why in EXCUSED.items() if re.fullmatch(test, " ".join(row[:3])))
            excuse = next(excuses, "")
            yield row._replace(excuse=excuse, rule="" if excuse else _rule(probe, row, found))


def _rule(probe: Probe, row: Row, found: dict[str, str]) -> str:
    if rule := next((rule for test, rule in ELSEWHERE.items() if re.fullmatch(test, row.call)), None):
        return rule
    if row.kind == "type":
        return "wider-result" if row.example == "float, then double" else "result-sign"
    if "ordinary" not in found or probe.name.startswith("cuC"):
        return "wider-result" if "type" in found else "other-edge-result"
    if probe.name.startswith("__float2half"):
        return "host-rounding"
    return "bf16-pair-comparison" if probe.types[0] == "__nv_bfloat162" else "other-result"


def read_table() -> list[Row]:
    with TABLE.open(newline="") as file:
        return [Row(*cells) for cells in csv.reader(file, delimiter="\t")][1:]


def names_by_rule(rows: Iterable[Row]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for row in rows:
        if row.rule and row.rule not in ELSEWHERE.values():
            found[row.rule].add(row.call.partition("(")[0])
    return found


def _write_list(key: str, names: Iterable[str], rule: str = "") -> None:
    """Replaces the list `key`, of the rule if one is given."""
    text = RULES.read_text()
    start = text.index(f'id = "{rule}"') if rule else 0
    old = re.compile(rf"^{key} = \[.*?\]$", re.M | re.S).search(text, start)
    items = " ".join(json.dumps(name).replace(" ", "\0") + "," for name in sorted(names))
    lines = textwrap.fill(items, 116, initial_indent="    ", subsequent_indent="    ").replace("\0", " ")
    RULES.write_text(f"{text[: old.start()]}{key} = [\n{lines}\n]{text[old.end() :]}")


def run() -> None:
    """The collectives are left to `fixed`: without the warp layer, every one differs by its width."""
    probes, recorded = recording()
    simulated = after_hipify(probes, [n for n, probe in enumerate(probes) if "::" not in probe.name])
    rows = sorted(
        {(row.call, row.side, row.kind): row for row in rows_of(probes, recorded, simulated)}.items()
    )
    with TABLE.open("w", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows([Row._fields, *dict(rows).values()])
    for rule, names in names_by_rule(read_table()).items():
        _write_list(*(("other_signs", names) if rule == "result-sign" else ("names", names, rule)))
    print(f"{len(probes)} calls recorded, {len(simulated)} build after HIPIFY, {len(rows)} differences")


def read(sources: str) -> None:
    rules, (macros, names, signatures) = load_rules(), taken_names()
    failing = failing_calls(Path(sources)) - {"hipSetValidDevices"}  # later releases implement it
    _write_list("failing_calls", (row.name for row in rules.names.values() if row.hip in failing))
    _write_list("hip_macros", macros)
    _write_list("hip_globals", names)
    # The warp layer renames the shuffles and votes, and `redefinition` has the other lane functions.
    free = {each for each in signatures if not re.match("__(shfl|lane)|make_hip", each)}
    _write_list("definitions", free, "taken-function")


def left_after_fix(numbers: Sequence[int]) -> tuple[int, list[Row]]:
    """How many of these calls build after `hipest fix`, and the differences that it should have cured."""
    probes, recorded = recording()
    simulated = after_fix(probes, numbers)
    rows = (row for row in rows_of(probes, recorded, simulated) if not row.excuse)
    return len(simulated), [row for row in rows if not re.fullmatch(UNCURED, f"{row.side} {row.call}")]


def fixed() -> None:
    count = len(recording()[0])
    built, rows = left_after_fix(range(count))
    for row in rows:
        print(*row[:4], sep="\t")
    print(f"{built} of {count} calls build after hipest fix; {len(rows)} differences are left")
    sys.exit(bool(rows))


if __name__ == "__main__":
    command = {"run": run, "read": read, "fixed": fixed}.get(" ".join(sys.argv[1:2])) or sys.exit(__doc__)
    command(*sys.argv[2:])
