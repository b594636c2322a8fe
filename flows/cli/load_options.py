"""The options of the commands that load files."""

from pathlib import Path
from typing import Annotated

import typer

from etl.options import HELP, Kind

As = Annotated[Kind | None, typer.Option("--as", case_sensitive=False, help=HELP["kind"])]
Only = Annotated[Path | None, typer.Option(metavar="FILE", help=HELP["only"])]
Replace = Annotated[bool, typer.Option("--replace", help=HELP["replace"])]
Keep = Annotated[bool, typer.Option("--keep", help=HELP["keep"])]
DryRun = Annotated[bool, typer.Option("--dry-run", help=HELP["dry_run"])]
Category = Annotated[str | None, typer.Option(help=HELP["category"])]
Name = Annotated[str | None, typer.Option(help=HELP["name"])]
