"""Starts the `hipest` command. It loads nothing before Ctrl-C is taken care of."""

import os
import signal


def _stop(number: int, _: object) -> None:
    """While no command runs, there is nothing to tidy."""
    os.write(2, b"hipest: interrupted\n")
    os._exit(128 + number)


def main() -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _stop)
    from hipest.cli import main as command
    from hipest.util.garbage import rare_collections

    with rare_collections(until_exit=True):
        command(prog_name="hipest")


if __name__ == "__main__":
    main()
