"""The entry point, and the only place where errors become text and exit statuses."""

import gc
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

import click

from flows.cli.options import json_option
from flows.pipelines import load_settings, pipelines
from tasks.common.errors import RUN_AGAIN, ExitStatus, Fault, StackroomError
from tasks.common.processes.batches import collect_seldom
from tasks.common.processes.pipes import outlast_readers


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="stackroom")
def stackroom() -> None:
    """Moves library and museum collections into preservation.

    Every folder may be a path or s3://bucket/prefix. Exit status: 0 done, though some work may await
    review; 1 some work failed or was stopped; 2 a wrong call or setting.
    """


_FOLDER_COMMANDS = ("flows.folders.commands:folders", "flows.folders.commands:rebuild")
for _name in (*_FOLDER_COMMANDS, *(name for pipeline in pipelines() for name in pipeline.commands)):
    stackroom.add_command(resolve_name(_name))


def _with_prefect(function: str, *arguments: Any, as_json: bool = False) -> int:
    """Import and call a function that needs Prefect, and show the summary if it returns one."""
    from flows.cli import running

    running.configure_prefect()
    return running.finish(lambda: resolve_name(function)(*arguments), as_json)


@stackroom.command()
@click.argument("directory", default="stackroom-demo", metavar="[DIR]")
@json_option
def demo(directory: str, as_json: bool) -> int:
    """Make a sample delivery, run every pipeline, and say where to look."""
    return _with_prefect("flows.demo:run_demo", directory, as_json=as_json)


@stackroom.command()
@json_option
def doctor(as_json: bool) -> int:
    """Say what is installed and reachable, and how to mend the rest."""
    return _with_prefect("flows.doctor:examine", as_json=as_json)


@stackroom.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65_535),
    default=4200,
    help="For the local Prefect server.  [default: 4200]",
)
def serve(port: int) -> int:
    """Run the desk, and everything on its schedule, with a local Prefect server unless one is set."""
    return _with_prefect("flows.serving:serve", port)


@stackroom.command()
@click.option("--host", help="Any but loopback needs authentication.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65_535), help="0 takes a free one.  [default: 8040]")
def desk(host: str | None, port: int | None) -> int:
    """Serve the pages for review, and the process monitor."""
    return _with_prefect("flows.serving:serve_desk", host, port)


@stackroom.command()
@click.option("--pool", default="stackroom", metavar="NAME", help="The work pool.  [default: stackroom]")
@json_option
def deploy(pool: str, as_json: bool) -> int:
    """Register the schedules and the on-demand flows with a Prefect work pool."""
    return _with_prefect("flows.deployments:deploy", pool, as_json=as_json)


@stackroom.command()
@click.option("--pool", default="stackroom", metavar="NAME", help="The work pool.  [default: stackroom]")
@click.option("--health-check", is_flag=True, help="Answer /health, as `prefect worker start` can.")
def worker(pool: str, health_check: bool) -> int:
    """Run the flows that `deploy` has registered with a work pool."""
    # Its output is the only log of a run that never reaches the server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "INFO")
    return _with_prefect("flows.worker:work", pool, health_check)


@stackroom.command()
def migrate() -> None:
    """Create the ledger, or bring it up to this version. Every other command does that too."""
    from tasks.items.ledger import open_ledger

    with open_ledger(load_settings()) as ledger:
        click.echo(f"{ledger.database.name} is up to date.")


def call(arguments: Sequence[str], is_the_program: bool = False) -> int:
    """Run a command and return its exit status. `is_the_program` says that the process ends with it."""
    try:
        return int(
            stackroom.main(list(arguments), "stackroom", standalone_mode=False, obj=is_the_program) or 0
        )
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.ctx.get_help())
        return ExitStatus.DONE
    except click.ClickException as error:
        error.show()
        return ExitStatus.WRONG_CALL
    except click.Abort:
        raise KeyboardInterrupt from None
    except Exception as error:  # noqa: BLE001 - users get a remedy, not a traceback
        from flows.cli.terminal import show_error

        show_error(Fault.of(error), as_json="--json" in arguments, verbose="--verbose" in arguments)
        return error.exit_status if isinstance(error, StackroomError) else ExitStatus.INCOMPLETE


def main() -> None:
    """Run the `stackroom` program."""
    collect_seldom()
    outlast_readers()
    try:
        status = call(sys.argv[1:], is_the_program=True)
    except KeyboardInterrupt:
        print(f"Aborted. {RUN_AGAIN}", file=sys.stderr, flush=True)
        # A normal exit would wait for the threads that are still at work.
        os._exit(ExitStatus.INCOMPLETE)
    gc.freeze()  # or the interpreter searches them again as it ends
    sys.exit(status)
