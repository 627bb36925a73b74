"""`nodkey runs`: read, check and export the record."""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from nodkey.cli.options import DEFAULT_DATA_DIR, DataDir
from nodkey.cli.storage import Result, with_database
from nodkey.errors import NotFound
from nodkey.plain import plain
from nodkey.record.database import FILE_NAME, Database

runs_app = typer.Typer(help="List, show, verify and export runs.")

# So that the option works both before and after the subcommand.
LaterDataDir = Annotated[Path | None, typer.Option("--data-dir", help="The folder of the record.")]


def _read(context: typer.Context, later: Path | None, work: Callable[[Database], Awaitable[Result]]) -> Result:
    folder: Path = later or context.obj
    if not (folder / FILE_NAME).exists():
        raise NotFound(f"There is no record in {folder}. Name its folder with --data-dir.")
    return with_database(folder, work, read_only=True)


@runs_app.callback(invoke_without_command=True)
def list_runs(
    context: typer.Context,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    limit: Annotated[int, typer.Option(min=1, max=10**6)] = 20,
) -> None:
    context.obj = data_dir
    if context.invoked_subcommand:
        return
    from nodkey.record.history import History, when

    for run in _read(context, None, lambda database: History(database).runs(limit))[0]:
        state = f"{run.state} ({run.reason})" if run.reason else run.state
        print(plain(f"{run.id}  {when(run.created_at)}  {state}  {run.steps} steps  {run.task[:60]}"))


@runs_app.command()
def show(context: typer.Context, run_id: str, data_dir: LaterDataDir = None) -> None:
    """Show each step of a run."""
    from nodkey.record.frames import frame_path
    from nodkey.record.history import History
    from nodkey.wording import in_full

    async def print_run(database: Database) -> None:
        run = await History(database).run(run_id)
        print(f"{plain(run.task)}\n{plain(run.state)}: {plain(run.message)}\n{run.tokens:,} tokens, ${run.dollars:.3f}")
        async for step in History(database).each_step(run_id):
            print(f"\nStep {step.step}: {plain(step.status)}")
            frames = {"Before": step.before, "After": step.after}
            files = [(name, frame_path(database.folder, digest)) for name, digest in frames.items() if digest]
            facts = [("Action", in_full(action, step.label, step.held)) for action in step.actions]
            for name, value in [*facts, *step.facts(), *files]:
                print(f"  {name}: {plain(value)}")

    _read(context, data_dir, print_run)


@runs_app.command()
def verify(context: typer.Context, data_dir: LaterDataDir = None) -> None:
    """Find any event or frame that was edited, damaged or removed."""
    from nodkey.record.audit import verify

    audit = _read(context, data_dir, verify)
    if audit.faults:
        print(*map(plain, audit.faults), sep="\n")
        raise typer.Exit(1)
    print(f"All {audit.events} events and their frames are intact. The last event's hash is {audit.head}.")


@runs_app.command()
def export(
    context: typer.Context,
    run_id: str,
    kind: Annotated[Literal["html", "jsonl"], typer.Option("--format")] = "html",
    data_dir: LaterDataDir = None,
) -> None:
    """Write a run to standard output, as one HTML file or as JSON Lines."""
    from nodkey.record.history import History
    from nodkey.server.pages.export import FORMATS

    async def write(database: Database) -> None:
        async for piece in FORMATS[kind](History(database), run_id):
            sys.stdout.buffer.write(piece.encode())

    _read(context, data_dir, write)
