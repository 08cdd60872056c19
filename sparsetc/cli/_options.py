"""Groups of options that several commands share. Nothing here may import NumPy."""

import argparse
from contextlib import suppress

from sparsetc._runtime.options import TASKS, size_in_bytes
from sparsetc.encoders._names import DEFAULT_ENCODER, DEFAULT_IMAGE_ENCODER, TFIDF
from sparsetc.regularizers._registry import METHODS


def add_file_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """DATA, and how to read it."""
    parser.add_argument(
        "data",
        metavar="DATA",
        help="CSV, TSV or JSON lines (compressed too), Parquet (a file or a folder), .xlsx, .h5ad, "
        ".npy, .npz (dense or sparse), LIBSVM text, or a folder of pictures",
    )
    group = parser.add_argument_group("reading the data")
    group.add_argument(
        "--id-column", metavar="NAME", help="names each row in the output, and is no feature"
    )
    group.add_argument(
        "--text",
        metavar="NAME",
        nargs="+",
        action="extend",
        default=[],
        help="columns of free text, which are used beside the others",
    )
    group.add_argument(
        "--text-column", metavar="NAME", help="free text, which is then all that a row is known by"
    )
    group.add_argument(
        "--encoder",
        metavar="NAME",
        help=f"for the text: a model on Hugging Face ({DEFAULT_ENCODER} by default), a folder, or "
        f"{TFIDF}, which needs no download and suits millions of rows",
    )
    group.add_argument(
        "--image",
        metavar="NAME",
        nargs="+",
        action="extend",
        default=[],
        help="columns of pictures: their paths, relative to DATA, or their bytes",
    )
    group.add_argument(
        "--image-encoder",
        metavar="NAME",
        help=f"a model on Hugging Face ({DEFAULT_IMAGE_ENCODER} by default), or a folder",
    )
    group.add_argument(
        "--edges",
        metavar="FILE",
        help="a graph: a source, a target and any weight on each line, which --id-column names",
    )
    group.add_argument(
        "--impute",
        action="store_true",
        help="fill in NaN in an array too, with its column's median; a table's gaps always are",
    )
    group.add_argument(
        "--decimal",
        choices=("point", "comma"),
        help="the decimal mark, for a file in which 1,234 or 1.234 could be read either way",
    )
    group.add_argument(
        "--encoding",
        metavar="NAME",
        help="of a text file that is neither Unicode nor Windows-1252, such as cp1251",
    )
    group.add_argument(
        "--no-header",
        action="store_true",
        help="the first line of DATA is a row; the columns are named 1, 2 and so on",
    )
    group.add_argument("--sheet", metavar="NAME", help="of an .xlsx file that has several")
    group.add_argument(
        "--obsm",
        metavar="KEY",
        help="the matrix of an .h5ad file: X_pca by default, another of obsm, or X for the genes",
    )
    parser.add_argument(
        "--jobs", type=_jobs, default=-1, metavar="N", help="how many threads; all cores by default"
    )
    return group


def add_data_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """DATA, its labels and its features."""
    group = add_file_options(parser)
    group.add_argument(
        "--label-column", metavar="NAME", help="the column of labels; blank means unlabelled"
    )
    group.add_argument(
        "--labels",
        metavar="FILE",
        action="append",
        default=[],
        help="a file with one label per row (text or .npy), or a table of ids and labels; a "
        "later file overrules an earlier one, and any --label-column",
    )
    group.add_argument(
        "--unlabeled",
        metavar="VALUE",
        help="the only marker of unlabelled rows (default: blanks or, if there are none, -1)",
    )
    group.add_argument(
        "--group-column",
        metavar="NAME",
        help="each row's patient, device or author, say, whose labels are then withheld together",
    )
    for flag, meaning in (
        ("--ignore", "columns to leave out"),
        ("--categorical", "columns to one-hot code, whatever they hold"),
        ("--numeric", "columns to use as numbers, though they look like identifiers"),
    ):
        group.add_argument(
            flag, metavar="NAME", nargs="+", action="extend", default=[], help=meaning
        )
    return group


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--task",
        choices=TASKS,
        default="classes",
        help="what a row's label is: one class (the default), any number of tags, or a number",
    )
    group.add_argument(
        "--tag-separator",
        metavar="TEXT",
        default=";",
        help="between a row's tags; ; by default. [] is no tag, and a blank is unlabelled",
    )
    group.add_argument(
        "--method",
        choices=METHODS,
        default="auto",
        metavar="NAME",
        help=f"{', '.join(METHODS)}; auto (the default) blends the models that suit the labels",
    )
    group.add_argument(
        "--metric",
        choices=("euclidean", "cosine"),
        default="euclidean",
        help="euclidean by default; cosine suits text",
    )
    group.add_argument(
        "--scale",
        choices=("auto", "standard", "none"),
        default="auto",
        help="auto (the default) standardises a table's columns and leaves vectors alone",
    )
    group.add_argument(
        "--class-prior",
        metavar="SHARES",
        help="each class's share of all rows, as in cat=0.7,dog=0.3, or 'uniform'",
    )
    group.add_argument(
        "--label-error",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="the share of the labels that are known to be wrong, for the expected error",
    )
    hints = group.add_mutually_exclusive_group()
    hints.add_argument(
        "--classes",
        metavar="FILE",
        help="the classes' names, in a column 'label' with any 'description'; needs no labels",
    )
    hints.add_argument(
        "--hints",
        metavar="FILE",
        help="a column of scores for each class, from rules or another model; blank is no opinion",
    )
    add_seed_option(group)
    group.add_argument(
        "--cache", metavar="DIR", help="keep the graph and the encoders' vectors here, for reruns"
    )


def add_size_options(parser: argparse.ArgumentParser, *, streams: bool) -> None:
    group = parser.add_argument_group("more than fits in memory")
    group.add_argument(
        "--max-memory",
        type=_size,
        metavar="SIZE",
        help="such as 8GB; the machine's by default. Beyond it, a core of the rows is solved"
        + ", and the others are labelled in blocks" * streams,
    )
    if streams:
        group.add_argument(
            "--scheduler", metavar="ADDRESS", help="label the blocks on this Dask cluster"
        )


def add_seed_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="0 by default, so that reruns agree"
    )


def add_output_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        required=True,
        help="CSV, or Parquet if the name ends in .parquet; fit and predict also write .h5ad, "
        "and the others .xlsx",
    )
    add_json_option(group)
    return group


def add_show_option(parser: argparse._ActionsContainer, where: str) -> None:
    parser.add_argument(
        "--show",
        metavar="COLUMN",
        nargs="+",
        action="extend",
        default=[],
        help=f"columns of DATA to put beside each row in {where}",
    )


def add_certify_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="LABELS", help="the output of 'sparsetc fit'")
    parser.add_argument(
        "checked",
        metavar="CHECKED",
        nargs="*",
        help="the output of 'sparsetc suggest --random', with its labels filled in; several, if "
        "the sample was extended",
    )
    parser.add_argument("--labels", metavar="FILE", help="another way to name CHECKED")
    parser.add_argument(
        "--id-column", metavar="NAME", help="matches the two; by default the one that fit wrote"
    )
    for flag, meaning in (
        ("--precision", "the share of the accepted labels that must be right"),
        ("--confidence", "how surely that must hold"),
    ):
        parser.add_argument(
            flag, type=_share, default=0.95, metavar="SHARE", help=f"{meaning}; 0.95 by default"
        )
    parser.add_argument(
        "--per-class", action="store_true", help="promise the precision within every class"
    )
    parser.add_argument(
        "--recall",
        type=_share,
        metavar="SHARE",
        help="promise instead that the accepted rows hold this share of the class in --of",
    )
    parser.add_argument("--of", metavar="CLASS", help="the class of --recall")
    parser.add_argument(
        "--sequential",
        action="store_true",
        help="the sample may be extended, and this run again, until it succeeds",
    )


def add_page_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the page")
    group.add_argument(
        "--answers",
        metavar="FILE",
        required=True,
        help="the CSV file that keeps each answer, and that a later start goes on from",
    )
    group.add_argument("--port", type=_port, default=0, metavar="N", help="a free one by default")
    group.add_argument("--no-browser", action="store_true", help="only print the address")
    group.add_argument(
        "--max-memory", type=_size, metavar="SIZE", help="such as 8GB; the machine's by default"
    )


def add_json_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, got {text!r}")
    return int(text)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"must lie between 0 and 1, as 0.95 does, got {text!r}")


def _size(text: str) -> int:
    if (size := size_in_bytes(text)) is None:
        raise argparse.ArgumentTypeError(f"must be a size, such as 800MB or 8GB, got {text!r}")
    return size


def _jobs(text: str) -> int:
    return -1 if text == "-1" else count(text)  # as scikit-learn asks for all cores


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"must be a whole number up to 65535, got {text!r}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 up, got {text!r}")
    return int(text)
