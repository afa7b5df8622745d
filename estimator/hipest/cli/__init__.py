"""The `hipest` command. Each subcommand loads what it needs when it runs, so that `--help` is instant."""

import sys
from typing import Any

import click

from hipest.cli import output
from hipest.cli.fix import fix
from hipest.cli.output import ExitCode, say
from hipest.cli.portfolio import portfolio
from hipest.cli.rates import calibrate, estimate
from hipest.cli.results import diff, report
from hipest.cli.rules import explain, rules, schema
from hipest.cli.scan import scan
from hipest.cli.trend import trend
from hipest.cli.verify import verify
from hipest.errors import HipestError
from hipest.version import __version__


class _Group(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        output.prepare()
        try:
            return super().main(*args, **options)
        except OSError as error:  # from --help and --version too
            place = "cannot write to standard output" if output.is_stdout_broken() else "cannot go on"
            say(f"{error.filename or place}: {error.strerror}")
            raise SystemExit(ExitCode.USAGE) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except HipestError as error:
            message, code = str(error), ExitCode.USAGE
        except BrokenPipeError:
            # The reader has gone. Python would complain when it flushes at exit, and click would exit with 1.
            output.drop(sys.stdout)
            raise SystemExit(ExitCode.CLOSED_PIPE) from None
        except MemoryError:
            message, code = "out of memory", ExitCode.USAGE
        except RuntimeError as error:
            if str(error) != "can't start new thread":
                raise
            message, code = (
                "cannot start a thread: the limit on processes or memory is too low",
                ExitCode.USAGE,
            )
        except KeyboardInterrupt:
            message, code = "interrupted", ExitCode.INTERRUPTED
        say(message)
        raise SystemExit(code)


_COMMANDS = [scan, estimate, report, portfolio, calibrate, diff, trend, fix, verify, explain, rules, schema]


@click.group(cls=_Group, commands=_COMMANDS)
@click.help_option("-h", "--help")
@click.version_option(__version__, prog_name="hipest")
def main() -> None:
    """Estimate how long moving CUDA code to AMD's HIP will take.

    Exit codes: 0 done, 1 a gate failed, 2 bad usage or nothing to scan, 3 written but incomplete.
    """
    sys.setswitchinterval(0.0005)  # or workers idle while their threads wait for the interpreter
    click.get_current_context().with_resource(output.tidy_on_termination())
