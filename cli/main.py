"""The `graphcrew` command. Each subcommand imports its heavy libraries only when it runs."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
import warnings

import click

from ..errors import GraphcrewError, InputError, root_cause
from . import options
from .terminal import plain

COMMANDS = (
    "ask",
    "extract",
    "search",
    "index",
    "documents",
    "entities",
    "export",
    "run",
    "runs",
    "eval",
    "mcp",
    "serve",
    "users",
    "worker",
    "doctor",
)


class _Commands(click.Group):
    """Finds each subcommand as `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f".{cmd_name}", __package__).command
        return command


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="graphcrew")
@options.source
@options.model
@click.pass_context
def graphcrew(ctx: click.Context, /, **flags: str | None) -> None:
    """Ask a folder of documents a hard question, and get an answer with checked citations.

    With no command, it is interactive: pick a workflow, ask, and follow up.
    """
    if ctx.invoked_subcommand is None:
        from .interactive import converse

        converse(**flags)
    elif any(flags.values()):
        raise click.UsageError(f"Put the options after the command: graphcrew {ctx.invoked_subcommand} ...")


def main() -> None:
    """Run the command line; set GRAPHCREW_DEBUG=1 to see logs and tracebacks."""
    # By default the collector walks the libraries over and over as they load, and again at exit.
    gc.set_threshold(100_000, 5, 5)
    atexit.register(gc.freeze)
    # A redirected stream on Windows has a code page that lacks most of what documents may hold.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    debug = bool(os.environ.get("GRAPHCREW_DEBUG"))
    if debug:
        logging.basicConfig(level=logging.INFO)
    else:
        # With a root handler in place, the libraries' own `basicConfig` calls do nothing.
        logging.getLogger().addHandler(logging.NullHandler())
        warnings.simplefilter("ignore")
    try:
        graphcrew(prog_name="graphcrew")
    except Exception as raised:
        if debug:
            raise
        error = root_cause(raised)
        message = str(error)
        if not isinstance(error, GraphcrewError | OSError):
            message = f"{type(error).__name__}: {error}. Set GRAPHCREW_DEBUG=1 to see where it happened."
        click.echo(f"Error: {plain(message)}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
