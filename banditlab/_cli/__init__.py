"""The command line. Bad input ends in one line and exit status 2; failed runs in status 1."""

import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from banditlab._cli.commands import banditlab


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    log, handler = logging.getLogger("banditlab"), _ToStderr()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        sys.exit(banditlab.main(arguments, prog_name="banditlab", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except ValueError as error:
        _fail(str(error), 2)
    except MemoryError:
        _fail("there is not enough memory; lower dim, n_arms, particles or jobs", 2)
    except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
        _fail(f"cannot use {error.filename}: {error.strerror}; choose another path", 2)
    except OSError as error:
        _fail(
            f"{error}. Finished runs are kept: mend that, and resume with their folder as --out", 1
        )
    except click.Abort:
        _fail("interrupted. Finished runs are kept: resume with their folder as --out", 130)
    finally:
        log.removeHandler(handler)


class _ToStderr(logging.Handler):
    """Finds the stream anew each time, because a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"Error: {' '.join(message.split())}", err=True)
    sys.exit(status)
