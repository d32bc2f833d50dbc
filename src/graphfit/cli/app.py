"""The ``graphfit`` command. Its modules import the library inside each command, to start fast."""

import atexit
import gc
import sys
import warnings
from typing import Annotated

import typer

from graphfit import __version__
from graphfit.cli import (
    communities,
    demo,
    dimension,
    fill,
    fit,
    groups,
    label,
    partition,
    plot,
    verify,
)
from graphfit.core.wording import as_flags

# The flags that are not named as their parameter in Python.
_RENAMED = {
    "n_neighbors": "--neighbors",
    "n_jobs": "--jobs",
    "n_clusters": "--clusters",
    "n_components": "--dimensions",
    "certify": "--no-proof",
    "client": "--scheduler",
}
_FITTING = ("demo", "fit", "label", "fill", "cluster", "embed", "outliers", "dimension")

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (demo, fit, verify, label, fill, groups, dimension, partition, communities, plot):
    for command in module.commands.registered_commands:
        # Without it, the list of commands cuts each description short.
        command.short_help = (command.callback.__doc__ or "").partition("\n")[0]
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphfit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Fit the provably optimal sparse graph to a table of vectors."""
    if context.invoked_subcommand in _FITTING and not {"-h", "--help"} & set(sys.argv):
        from graphfit.kernels.first_run import compile_ahead

        compile_ahead()


def _print_warning(message: Warning | str, *args: object, **kwargs: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    """Run the command, turning each error in the user's input into one line."""
    # Importing and compiling make many objects and little garbage, so collecting is mostly waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with warnings.catch_warnings(), as_flags(_RENAMED):
        warnings.showwarning = _print_warning
        try:
            app(prog_name="graphfit")
        except OSError as error:
            sys.exit(
                f"error: {error.filename}: {error.strerror}."
                if error.filename
                else f"error: {error}"
            )
        except ValueError as error:
            sys.exit(f"error: {' '.join(str(error).splitlines())}")
        except MemoryError:
            sys.exit("error: out of memory. Use fewer rows or columns, or a larger machine.")
