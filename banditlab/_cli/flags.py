"""Flags that several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

_FILE_FORMAT = [
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option("--footer", type=int, metavar="N", help="Skip the last N rows, such as totals."),
    click.option("--sep", metavar="CHAR", help="The character between cells."),
    click.option("--decimal", metavar="CHAR", help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="The text encoding.  [default: UTF-8]"),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet."),
]


def directions(command: Callable[..., Any]) -> Callable[..., Any]:
    """Two flags, which reach the command as one dict, `lower_is_better`."""

    @functools.wraps(command)
    def with_one_dict(*, lower: tuple[str, ...], higher: tuple[str, ...], **flags: Any) -> Any:
        if both := set(lower) & set(higher):
            raise ValueError(f"{min(both)} cannot be better both lower and higher; drop one flag")
        told = dict.fromkeys(lower, True) | dict.fromkeys(higher, False)
        return command(lower_is_better=told, **flags)

    for way in ("higher", "lower"):
        purpose = f"Compare by this metric too, of which {way} is better; repeat for more."
        add = click.option(f"--{way}-is-better", way, multiple=True, metavar="NAME", help=purpose)
        add(with_one_dict)
    return with_one_dict


def file_format(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_FILE_FORMAT):
        command = option(command)
    return command
