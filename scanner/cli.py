"""The `scanner` command: its root, its exit codes, and the subcommands that plugins add."""

import logging
import os
import sys
import textwrap
from typing import NoReturn, TextIO

import click

from .commands.catalogue import describe, list_specs
from .commands.scanning import report, scan
from .contract.errors import ExitCode, InputError, OutputError, describe_error, shortage
from .contract.registry import DISTRIBUTION, plugins
from .contract.specs import CommandSpec
from .wording import visible

INTERRUPTED = 130
KEPT = "Any finished training is in the cache."

log = logging.getLogger("scanner")


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *(spec.name for spec in plugins().all(CommandSpec))})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in self.list_commands(ctx):
            return self.commands.get(cmd_name)
        command: click.Command = plugins().get(CommandSpec, cmd_name).load()
        return command

    def invoke(self, ctx: click.Context) -> None:
        """Left to click, an end of file or a closed pipe would exit 1, which here means that the target leaks."""
        try:
            super().invoke(ctx)
        except click.exceptions.Exit, click.UsageError:
            raise
        except KeyboardInterrupt, click.Abort:
            _fail(INTERRUPTED, "interrupted. Run the same command again to resume the training.")
        except (Exception, SystemExit) as error:
            if cause := shortage(error):
                _fail(ExitCode.CRASHED, f"{cause}\n{KEPT}")
            if isinstance(error, OutputError):
                _fail(ExitCode.CRASHED, str(error))
            if isinstance(error, InputError):
                _fail(ExitCode.BAD_INPUT, *error.problems)
            log.debug("Traceback:", exc_info=error)
            _fail(ExitCode.CRASHED, f"the scanner failed. {describe_error(error)}\n`scanner --debug ...` shows where.")


class Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(("Warning: " if record.levelno >= logging.WARNING else "") + self.format(record))


def _say(text: str) -> None:
    try:
        click.echo(visible(text), err=True)
    except OSError:  # A log that is full or closed must not decide the exit code.
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(code: int, *problems: str) -> NoReturn:
    for problem in problems:
        _say("Error: " + textwrap.indent(problem, " " * 7).lstrip())
    raise click.exceptions.Exit(code)


@click.group(cls=Root, commands=[scan, report, list_specs, describe], context_settings={"max_content_width": 100})
@click.version_option(package_name=DISTRIBUTION)
@click.option("--debug", is_flag=True, help="Show the traceback of a failure.")
def root(debug: bool) -> None:
    """Find out what a model or visual prompt gives away about its training data."""
    log.setLevel(logging.DEBUG if debug else logging.INFO)


def main() -> None:
    log.handlers, log.propagate = [Stderr()], False
    try:
        root(prog_name="scanner")
    except Exception as error:  # Raised outside any command, as by a plugin's command that fails to import for --help.
        _say(f"Error: the scanner failed. {describe_error(error)}")
        sys.exit(ExitCode.CRASHED)
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # Python would try again as it ends, and exit 120.
                _discard(stream)
