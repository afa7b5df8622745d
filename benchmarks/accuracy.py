"""Measure how well scans agree with the real hipify-perl and, if there is one, a HIP compiler.

    python benchmarks/accuracy.py FOLDER... [--hipify-perl FILE] [--compiler COMMAND]

Each folder is one project. The output is a Markdown table; docs/measurements.md defines its columns.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from hipest.cli.output import progress_bar
from hipest.config import find_config, load_settings
from hipest.errors import HipestError
from hipest.inputs.disk import DiskTree, common_folder
from hipest.util.words import fraction, printable
from hipest.verify.report import Verification
from hipest.verify.run import verify_tree
from hipest.verify.tools import find_tools


def figures(found: Sequence[Verification], with_compiler: bool) -> dict[str, str]:
    rewrites = [verification.rewrites for verification in found]
    row = {
        "Rewritten lines with a site": fraction(
            sum(r.lines_with_site for r in rewrites), sum(r.lines for r in rewrites)
        ),
        "Renamed sites rewritten": fraction(
            sum(r.renamed_sites_rewritten for r in rewrites), sum(r.renamed_sites for r in rewrites)
        ),
    }
    if not with_compiler:
        return row
    compilations = [compilation for verification in found for compilation in verification.compilations]
    errors = sum(d.kind == "unpredicted-error" for v in found for d in v.disagreements)
    failed = [c for c in compilations if c.outcome == "failed"]
    clean = [c for c in compilations if c.outcome == "clean"]
    return row | {
        "Failing files flagged": fraction(sum(c.flagged for c in failed), len(failed)),
        "First error located": fraction(sum(c.first_error_located for c in failed), len(failed)),
        "Clean files passed": fraction(sum(not c.flagged for c in clean), len(clean)),
        "Unpredicted lines": f"{errors:,}",
        "Unchecked files": f"{len(compilations) - len(failed) - len(clean):,}",
    }


def table(found: Sequence[Verification]) -> str:
    with_compiler = any(verification.compiler for verification in found)
    total = figures(found, with_compiler)
    rows = [["Project", *total], ["---"] * (len(total) + 1)]
    rows += [[printable(each.project), *figures([each], with_compiler).values()] for each in found]
    if len(found) > 1:
        rows.append(["All", *total.values()])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--hipify-perl", type=Path, metavar="FILE", help="default: hipify-perl on PATH")
    parser.add_argument("--compiler", metavar="COMMAND", help="default: hipcc on PATH; '' for none")
    parser.add_argument("--python", metavar="PROGRAM", help="the Python that has PyTorch")
    parser.add_argument("--sample", type=int, metavar="N", help="sources to check in each folder")
    parser.add_argument("--target", metavar="GPU")
    parser.add_argument("--rocm", metavar="RELEASE")
    parser.add_argument("--exclude", action="append", metavar="PATTERN")
    parser.add_argument("--jobs", type=int, metavar="N")
    parser.add_argument("--timeout", type=int, default=300, metavar="SECONDS", help="for one run of a tool")
    arguments = parser.parse_args()
    options = {key: value for key in ("target", "rocm", "exclude", "jobs") if (value := vars(arguments)[key])}

    tools = find_tools(arguments.hipify_perl, arguments.compiler, arguments.timeout, arguments.python)
    found = []
    for folder in arguments.folders:
        settings = load_settings(find_config(common_folder([folder])), options)
        tree = DiskTree([folder], settings.exclude, settings.named)
        found.append(verify_tree(tree, settings, tools, progress_bar, sample=arguments.sample)[0])
    print(table(found))
    for reason in {each.no_compiler for each in found if each.no_compiler and arguments.compiler != ""}:
        print(f"Nothing was compiled. {printable(reason)}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (HipestError, OSError) as error:
        sys.exit(f"accuracy.py: {printable(str(error))}")
    except KeyboardInterrupt:
        sys.exit(130)
