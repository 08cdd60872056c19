"""The `sparsetc` command: parse, run a command, and turn failures into exit codes.

The commands are imported only when one runs, so that `--help` does not wait for NumPy.
"""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NoReturn

from sparsetc import __version__
from sparsetc._runtime.atomic import WriteError
from sparsetc._runtime.errors import InputError, quoted, shortened
from sparsetc._runtime.options import spelt_as_flags
from sparsetc._runtime.startup import imported
from sparsetc.cli import _options
from sparsetc.cli._signals import exit_on_signals


class Exit(IntEnum):
    """Python itself exits with 1 after a traceback, which is always a fault in sparsetc."""

    DONE = 0
    BAD_INPUT = 2
    CANNOT_WRITE = 3
    OUT_OF_MEMORY = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


# joblib, Arrow, OpenMP and BLAS read these as they load, so --jobs reaches every stage.
THREAD_VARIABLES = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# The commands that do not print the summary of a Labeler.
OWN_MODULES = {
    "demo": "_demo",
    "check-kernel": "_check_kernel",
    "compile": "_compile",
    "label": "_label",
}
MOST_MESSAGE_CHARACTERS = 2000  # above any message of ours; a library's may quote a whole cell
EXIT_CODES = (
    "exit codes: 0 done; 1 a fault in sparsetc; 2 bad options or input; 3 an output cannot be "
    "written; 4 not enough memory; 130 interrupted"
)


class _Store(argparse.Action):
    """Keeps an option's last value, as argparse does, and notes any other that was given."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        vars(namespace).setdefault("given", {}).setdefault(self, set()).add(str(value))
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a longer option is added.
        super().__init__(allow_abbrev=False, epilog=EXIT_CODES, **settings)
        self.register("action", None, _Store)

    def error(self, message: str) -> NoReturn:
        self.exit(Exit.BAD_INPUT, f"sparsetc: error: {message}; see '{self.prog} --help'\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sparsetc", description="Label millions of rows from a few.")
    parser.add_argument("--version", action="version", version=f"sparsetc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=name)
        return subparser

    fit = command("fit", "label every row of a file from the few that have labels")
    _options.add_data_options(fit)
    _options.add_model_options(fit)
    _options.add_size_options(fit, streams=True)
    output = _options.add_output_options(fit)
    output.add_argument("--save", metavar="FILE", help="keep the model, for 'sparsetc predict'")
    output.add_argument("--report", metavar="FILE", help="write a report as one HTML page")
    _options.add_show_option(output, "the output and the report")

    predict = command("predict", "label new rows with a saved model")
    predict.add_argument("model", metavar="MODEL", help="a file from 'sparsetc fit --save'")
    _options.add_file_options(predict).add_argument(
        "--cache", metavar="DIR", help="keep the encoders' vectors here, for reruns"
    )
    _options.add_size_options(predict, streams=True)
    _options.add_output_options(predict)

    audit = command("audit", "rank the given labels by how strongly the data contradicts them")
    _options.add_data_options(audit)
    _options.add_model_options(audit)
    _options.add_size_options(audit, streams=False)
    _options.add_show_option(_options.add_output_options(audit), "the output")

    suggest = command("suggest", "choose the rows that are most worth labelling next")
    _options.add_data_options(suggest)
    _options.add_model_options(suggest)
    _options.add_size_options(suggest, streams=False)
    output = _options.add_output_options(suggest)
    output.add_argument(
        "-n", type=_options.count, default=10, metavar="N", help="how many rows; 10 by default"
    )
    output.add_argument(
        "--random",
        action="store_true",
        help="a random sample of the unlabelled rows instead, to check for 'sparsetc certify'",
    )
    output.add_argument(
        "--find", metavar="CLASS", help="the rows that are likeliest to be of this class instead"
    )
    _options.add_show_option(output, "the output")

    certify = command("certify", "mark the labels that a checked random sample vouches for")
    _options.add_certify_options(certify)
    _options.add_output_options(certify)

    label = command("label", "label a table in the browser, while the model learns")
    _options.add_data_options(label)
    _options.add_model_options(label)
    _options.add_page_options(label)

    demo = command("demo", "recover the hidden labels of handwritten digits")
    _options.add_seed_option(demo)

    check = command("check-kernel", "say whether a kernel classifier would beat a linear one")
    _options.add_data_options(check).add_argument(
        "--scaling",
        choices=("feature", "row", "none"),
        default="feature",
        help="divide each column by its largest value (the default), or each row by its length",
    )
    _options.add_seed_option(check)
    _options.add_json_option(check)

    command("compile", "compile every kernel now, so that no later job does")

    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. Without `argv`, take charge of the process."""
    if argv is None:
        exit_on_signals()
        if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may not suit the console
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or Exit.DONE)
    arguments.owns_process = argv is None
    if argv is None and vars(arguments).get("jobs", -1) > 0:
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.jobs)))
    try:
        _run(arguments)
    except KeyboardInterrupt:
        print("sparsetc: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    except BrokenPipeError:  # whoever read our output has left, and Python would complain at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except WriteError as error:
        return _fail(error, Exit.CANNOT_WRITE)
    except MemoryError as error:
        return _fail(str(error) or "the machine ran out of memory", Exit.OUT_OF_MEMORY)
    except OSError as error:
        cause = f"cannot read {error.filename}: {error.strerror}" if error.filename else error
        return _fail(cause, Exit.BAD_INPUT)
    except (InputError, ModuleNotFoundError) as error:
        return _fail(error, Exit.BAD_INPUT)
    return Exit.DONE


def _run(arguments: argparse.Namespace) -> None:
    def show_warning(message: object, *_: Any, **__: Any) -> None:
        text = str(message)
        arguments.warnings.append(shortened(text, MOST_MESSAGE_CHARACTERS))
        _say("warning", text)

    arguments.warnings = []
    with warnings.catch_warnings(), spelt_as_flags():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = show_warning
        _warn_of_repeats(arguments)
        module = OWN_MODULES.get(arguments.command, "_commands")
        command = imported(f"sparsetc.cli.{module}")
        if arguments.owns_process:  # or its objects would all be searched at exit
            gc.freeze()
        command.run(arguments)
    sys.stdout.flush()


def _warn_of_repeats(arguments: argparse.Namespace) -> None:
    for option, values in vars(arguments).get("given", {}).items():
        if len(values) > 1:
            flag, last = option.option_strings[-1], quoted(getattr(arguments, option.dest))
            warnings.warn(f"{flag} is repeated; only the last, {last}, counts", stacklevel=1)


def _fail(cause: object, code: Exit) -> int:
    _say("error", cause)
    return code


def _say(kind: str, message: object) -> None:
    clear_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    text = shortened(" ".join(str(message).splitlines()), MOST_MESSAGE_CHARACTERS)
    sys.stderr.write(f"{clear_progress}sparsetc: {kind}: {text}\n")
