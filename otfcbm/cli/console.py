"""What the commands print: progress, tables and one-line errors."""

import io
import sys
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from otfcbm.base.errors import InputError

if TYPE_CHECKING:
    from otfcbm.base.settings import Settings

T = TypeVar("T")

Data = Annotated[Path, typer.Argument(help="Class folders, a CSV listing, or a known data set.")]
ModelName = Annotated[str, typer.Argument(help="A bundled model's name, a folder or a Hub id.")]
ConceptFile = Annotated[
    Path | None, typer.Option("--concepts", help="A list (.txt), or labels (.csv, .json).")
]
LocationFile = Annotated[
    Path | None, typer.Option("--locations", help="A CSV of part keypoints, boxes or masks.")
]
SettingsFile = Annotated[
    str | None, typer.Option("--settings", help="A TOML file, or a bundled one's name.")
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal lacks is no failure.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        complain(error)
        sys.exit(1)


def complain(error: InputError) -> None:
    print("Error:", " ".join(str(error).split()), file=sys.stderr)


def track(steps: Sequence[T], description: str, /) -> Iterable[T]:
    from rich import progress
    from rich.console import Console

    return progress.track(steps, f"{description:<18}", console=Console(stderr=True))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, title=title, box=box.MARKDOWN, title_justify="left")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 160).print(table)


def checked_model(name: str) -> Path:
    from otfcbm.model.folder import locate_model, read_config

    folder = locate_model(name)
    read_config(folder)
    return folder


def chosen_settings(file: str | None, overrides: list[str] | None) -> "Settings":
    from otfcbm.base.paths import asset
    from otfcbm.base.settings import Settings, read_settings

    settings = Settings()
    if file is not None:
        bundled = asset("settings", f"{file}.toml")
        settings = read_settings(
            bundled if file.isidentifier() and bundled.exists() else Path(file)
        )
    return settings.changed(dict(map(_parse_override, overrides or [])))


def _parse_override(override: str) -> tuple[str, Any]:
    key, equals, value = override.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, not '{override}'.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value  # A bare word, as in scoring=linear.
