"""`nodkey flash`, `install` and `doctor`."""

import asyncio
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nodkey.cli.options import DEFAULT_DATA_DIR, DataDir
from nodkey.core.errors import Forbidden


class CaptureKind(StrEnum):
    usb = "usb"
    csi = "csi"


def flash(
    uf2: Annotated[Path | None, typer.Option(help="A MicroPython image to use in place of the download.")] = None,
) -> None:
    """Put MicroPython and the firmware on the Pico that is plugged into this computer."""
    from rich.progress import Progress

    from nodkey.provision import flash as flashing
    from nodkey.provision.discovery import Usb

    with Progress(transient=True) as bar:
        task = bar.add_task("Looking for the board", total=1)
        flashing.flash(uf2, lambda doing, done: bar.update(task, description=doing, completed=done), Usb())
    typer.echo("Flashed and verified. Unplug the board, take the jumper off, and plug it into the target.")


def install(
    capture: Annotated[CaptureKind | None, typer.Option(help="A USB dongle (the default) or a CSI bridge.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the steps, and change nothing.")] = False,
    uninstall: Annotated[bool, typer.Option("--uninstall", help="Undo it. The record and settings stay.")] = False,
) -> None:
    """Set up Raspberry Pi OS to run Nodkey as a service."""
    from nodkey.cli.addresses import page_address
    from nodkey.config.settings import load_settings
    from nodkey.provision.install import DATA_DIR, perform, plan_install, plan_uninstall

    root = Path("/")
    executable = Path(sys.executable).with_name("nodkey")
    try:
        steps = plan_uninstall(root) if uninstall else plan_install(root, executable, capture)
        if not dry_run and os.geteuid() != 0:
            raise PermissionError
    except PermissionError:
        raise Forbidden("This needs root. Run it with sudo.") from None
    for step in steps:
        typer.echo(f"Would {step}" if dry_run else str(step))
        if not dry_run:
            perform(step, root)
    if not dry_run:
        typer.echo(f"Done. Restart the Pi to finish. The settings, keys and record are in /{DATA_DIR}.")
    if not (dry_run or uninstall):
        typer.echo(f"Then open {page_address(load_settings(root / DATA_DIR).server)} on your phone.")


def doctor(
    data_dir: DataDir = DEFAULT_DATA_DIR,
    press: Annotated[bool, typer.Option("--press", help="Ask for a press of each button.")] = False,
    measure: Annotated[
        bool, typer.Option("--measure", help="Instead, measure the hardware, and print a report for a bug report.")
    ] = False,
) -> None:
    """Check each part of the appliance, and say how to mend what is wrong."""
    from nodkey.config.settings import load_settings
    from nodkey.provision.doctor import examine

    if measure and press:
        raise typer.BadParameter("Give either --measure or --press.")
    if measure:
        _measure(data_dir)
        return

    async def report() -> bool:
        sound = True
        async for result in examine(load_settings(data_dir), data_dir, typer.echo if press else None):
            mark = typer.style("ok   ", fg="green") if result.sound else typer.style("FAULT", fg="red")
            typer.echo(f"{mark} {result.part:<12} {result.detail}")
            sound &= result.sound
        return sound

    if not asyncio.run(report()):
        raise typer.Exit(1)


def _measure(data_dir: Path) -> None:
    from nodkey.cli.storage import with_database
    from nodkey.config.preferences import Preferences
    from nodkey.config.settings import load_settings
    from nodkey.provision.doctor import measure_alone
    from nodkey.record.database import FILE_NAME

    settings = load_settings(data_dir)
    has_served = (data_dir / FILE_NAME).exists()
    delay = with_database(data_dir, Preferences.load, read_only=True).delay if has_served else None
    typer.echo("Measuring. Leave the computer alone, on a still screen, for about half a minute.", err=True)
    report = asyncio.run(measure_alone(settings, delay))
    typer.echo(report)
    if report.has_a_poor_figure:
        raise typer.Exit(1)
