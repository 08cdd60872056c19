"""`Labeler`: the whole workflow, from a table as its owner holds it to a label for every row."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from sparsetc._runtime.atomic import PathLike
from sparsetc._runtime.checks import check_count, check_flag
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, listed
from sparsetc.data._keys import is_shuffled
from sparsetc.data._output import write_table
from sparsetc.data.side_files._tasks import count_columns
from sparsetc.labeling._error import checked_estimate, checked_label_error
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.report._drawing import import_matplotlib
from sparsetc.selection._certificate import Certificate
from sparsetc.selection._promise import Promise, check_share
from sparsetc.workflow._answer_file import claimed
from sparsetc.workflow._answers import checked_renaming, labels_by_key, renamed, with_answers
from sparsetc.workflow._asking import Asking, AskOutcome, Goal
from sparsetc.workflow._certifying import certify_job
from sparsetc.workflow._job import Job
from sparsetc.workflow._kept_answers import refuse_answers, replacing
from sparsetc.workflow._labelling import held_results, label_rows
from sparsetc.workflow._options import Options, refuse_unknown
from sparsetc.workflow._outputs import (
    check_outputs,
    check_results_name,
    check_table_name,
    data_name,
)
from sparsetc.workflow._predicting import Trained, from_record, predict_rows
from sparsetc.workflow._reporting import write_job_report
from sparsetc.workflow._results import for_rows, in_file, new_rows_frame, results_frame, with_shown
from sparsetc.workflow._suggesting import audit_rows, suggest_rows
from sparsetc.workflow._summary import Summary, SummaryLines
from sparsetc.workflow._working import working

# What may differ between the data of a fit and that of `predict`.
READING = (
    "id_column",
    "text",
    "text_column",
    "encoder",
    "image",
    "image_encoder",
    "impute",
    "decimal",
    "encoding",
    "no_header",
    "sheet",
    "obsm",
    "cache",
)


class Labeler:
    """Label every row of a table from the few that have labels, or from none.

    It reads text, categories, dates and gaps as the command line does, and gives the same labels.
    The rows and their labels are read at once. The model is fitted when a result is first needed.

    A row's **key** is its id, if there is an `id_column`; otherwise its index in the frame;
    otherwise its position from 0. Arguments name rows by key, and results are indexed by key.

    Parameters
    ----------
    data : path, frame, AnnData or array
        Any file or folder that the command line reads, such as one of pictures; a pandas,
        polars or Dask frame; an Arrow table; an AnnData; or a dense or sparse array,
        which is kept by reference.
    label_column : str, optional
        The column of labels. A blank is unlabelled.
    labels : path, list of paths, dict, Series or array, optional
        Further labels, which overrule the column's: files of answers, labels by key, or a label
        for each row in order.
    unlabeled : optional
        The only marker of unlabelled rows. By default blanks are or, if there are none, −1.
    task : {"classes", "tags", "number"}
        What a row's label is: one class, any number of tags, or a number, of which −1 is one too.
    tag_separator : str
        Between a row's tags, unless they are a list. `[]` is no tag, and a blank is unlabelled.
    id_column : str, optional
        The column that names the rows. It is no feature.
    group_column : str, optional
        Names each row's patient, device or author, say. A group's labels are withheld together, in
        choosing the model and in estimating its error. It is no feature.
    label_error : float, optional
        The share of the labels that are known to be wrong, which the expected error allows for.
    text : str or list of str
        Columns of free text, which are used beside the others.
    text_column : str, optional
        A column of free text, which is then all that a row is known by, but for any columns that
        `numeric` or `categorical` name.
    encoder : str or callable, optional
        For the text: a model on Hugging Face, a folder, "tfidf", which needs no download, or a
        function from a list of texts to their vectors.
    image : str or list of str
        Columns of pictures: their paths, relative to the table's file, or their bytes.
    image_encoder : str or callable, optional
        For pictures: a model on Hugging Face, a folder, or a function from a list of Pillow's
        images to their vectors.
    ignore, categorical, numeric : str or list of str
        Columns to leave out; to one-hot code; and to use as numbers, though they look like ids.
    impute : bool
        Fill in NaN in an array too, with its column's median. A table's gaps always are.
    scale : {"auto", "standard", "none"}
        "auto" standardises a table's columns, and leaves vectors alone.
    edges : path, frame, sparse matrix or WeightedGraph, optional
        A graph: a source, a target and any weight in each row, by key; or an adjacency matrix.
    classes : path, list or dict, optional
        The classes' names, or a dict from those to descriptions. With text, they need no labels.
    hints : path, frame or dict, optional
        A score for each class and row, from rules or another model. NaN is no opinion.
    method : str
        "auto", "poisson", or one regularizer, such as "local-linear" or "laplacian".
    metric : {"euclidean", "cosine"}
        The distance between rows.
    class_prior : "uniform" or dict, optional
        Each class's share of all rows.
    show : str or list of str
        Columns to put beside each row in results, audits, files of suggestions and the report.
    decimal : {"point", "comma"}, optional
        The decimal mark, where text such as 1,234 could be read either way.
    encoding : str, optional
        Of a text file that is neither Unicode nor Windows-1252.
    no_header : bool
        The first line of a text file is a row.
    sheet, obsm : str, optional
        The sheet of a workbook; the matrix of an AnnData, "X_pca" by default.
    cache : path, optional
        A folder that keeps the graph and the encoders' vectors, for later jobs.
    max_memory : str or int, optional
        Such as "8GB". Beyond it, a core of the rows is solved, and the rest are streamed.
    scheduler : str, optional
        The address of a Dask cluster that labels the streamed rows.
    random_state : int, NumPy generator or None
        0 by default, so that reruns agree.
    n_jobs : int
        Threads; −1 is all cores.
    verbose : bool or "auto"
        "auto" shows progress on long work, in a terminal or notebook.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"size": [1.0, 1.1, 1.2, 8.0, 8.1, 8.2]}, index=list("abcxyz"))
    >>> job = Labeler(frame).add_labels({"a": "small", "z": "large"})
    >>> job.results().loc[["b", "y"], "label"].tolist()
    ['small', 'large']
    """

    def __init__(
        self,
        data: Any,
        *,
        label_column: str | None = None,
        labels: Any = None,
        unlabeled: Any = None,
        task: str = "classes",
        tag_separator: str = ";",
        id_column: str | None = None,
        group_column: str | None = None,
        label_error: float = 0.0,
        text: str | Sequence[str] = (),
        text_column: str | None = None,
        encoder: PathLike | Callable[[list[str]], Any] | None = None,
        image: str | Sequence[str] = (),
        image_encoder: PathLike | Callable[[list[Any]], Any] | None = None,
        ignore: str | Sequence[str] = (),
        categorical: str | Sequence[str] = (),
        numeric: str | Sequence[str] = (),
        impute: bool = False,
        scale: str = "auto",
        edges: Any = None,
        classes: Any = None,
        hints: Any = None,
        method: str = "auto",
        metric: str = "euclidean",
        class_prior: Any = None,
        show: str | Sequence[str] = (),
        decimal: str | None = None,
        encoding: str | None = None,
        no_header: bool = False,
        sheet: str | None = None,
        obsm: str | None = None,
        cache: PathLike | None = None,
        max_memory: str | int | None = None,
        scheduler: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        verbose: bool | str = "auto",
        **unknown: Any,
    ) -> None:
        given = locals()
        refuse_unknown(unknown, KEYWORDS, "Labeler")
        options = Options.of(**{name: given[name] for name in KEYWORDS})
        self._options = replace(options, is_shuffled=is_shuffled(data))
        self._trained: Trained | None = None
        self._summary: Summary | None = None
        with working(self._options):
            self._job: Job | None = Job(data, self._options)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        max_memory: str | int | None = None,
        scheduler: str | None = None,
        n_jobs: int | None = -1,
        verbose: bool | str = "auto",
    ) -> Self:
        """A job from the file of `save`, of ``sparsetc fit --save`` or of `sparsetc.save`.

        The file holds no input rows, so the job has only `predict`, `model`, `summary` and `save`.
        """
        options = Options.of(
            max_memory=max_memory, scheduler=scheduler, n_jobs=n_jobs, verbose=verbose
        )
        with working(options):
            trained = Trained.load(os.fspath(path))
        job = cls.__new__(cls)
        vars(job).update(_options=options, _trained=trained, _summary=None, _job=None)
        return job

    def suggest(
        self, n: int = 10, *, random: bool = False, find: Any = None, output: PathLike | None = None
    ) -> Any:
        """The input's `n` rows that are most worth labelling next, best first, as a frame.

        It works with no labels too. Rows that a person has skipped are not asked again while there
        are enough others, but stay in a random sample.

        Parameters
        ----------
        n : int
        random : bool
            A random sample of the unlabelled rows instead, to check for `certify`. The same job
            draws the same sample, and a larger `n` begins with the rows of a smaller.
        find : a class or a tag, optional
            The rows that are likeliest to be of it instead, as for finding a rare one.
        output : path, optional
            Write a file with an empty column `label`, which `labels=` reads, and return nothing.
            Use .xlsx for Excel. A file that already holds answers is refused.
        """
        n, path = check_count("n", n), self._table_path(output)
        check_flag("random", random)
        if find is not None and (random or self._options.task == "number"):
            other = option("random", True) if random else option("task", "number")
            raise InputError(f"{option('find')} does not go with {other}", option="find")
        with self._step("suggest", path) as (job, summary):
            rows, columns = suggest_rows(job, n, random, find, summary)
            data = job.dataset(needs_labels=False)
            if path is not None:
                return _write(path, for_rows(data, rows, columns))
            return job.reader.rows_at(in_file(data, rows), data.preprocessing)

    def add_labels(self, labels: Any) -> Self:
        """Add, correct or withdraw labels. They are kept in memory only.

        Parameters
        ----------
        labels : dict or Series
            From keys to labels. New classes are welcome. None withdraws a row's label; for a row
            that has none, it says that the row was skipped.
        """
        with self._step("add_labels") as (job, _):
            answers = labels_by_key(
                labels,
                job.reader.keys,
                "add_labels",
                may_be_in_order=False,
                task=self._options.task,
            )
            if len(answers.cells):
                job.relabel(with_answers(job.labels, answers, self._options))
        return self

    def rename_classes(self, names: Any) -> Self:
        """Rename classes, or merge them into others, in the labels and in any hints and prior.

        Parameters
        ----------
        names : dict
            From present classes to new ones, all at once, so that two can swap.
        """
        self._require_classes("rename_classes")
        with self._step("rename_classes") as (job, _):
            if renaming := checked_renaming(names, job.class_names()):
                job.relabel(renamed(job.labels, renaming), renaming)
        return self

    def results(self) -> pd.DataFrame:
        """A frame with every row's results, in the input's order.

        Its columns are `label`, `confidence`, `given`, `reached` and `novelty`, then any in `show`,
        and those of `certify`. `label` is the model's choice, even where that overrules `given`.
        A number has `label`, `low`, `high`, `given` and `reached`. Tags have `label`, `confidence`,
        `maybe`, `given` and `reached`.
        """
        with self._step("results") as (job, summary):
            results = held_results(job)
            summary.add_results(job.fitted(), results.tally, self._options)
            return results_frame(pa.concat_tables(results.tables), job.reader.keys.index)

    def write(self, path: PathLike) -> None:
        """Write the `results` as CSV, as Parquet, or into a copy of an .h5ad file.

        Rows beyond memory are streamed. If that is stopped, the same job on the same files goes on
        from its finished blocks.
        """
        path, data = self._checked_path(path), self._own_job("write").reader.input.path
        check_results_name(path, data)
        with self._step("write", path) as (job, summary):
            results = job.results or label_rows(job, job.reader.workspace)
            results.write(path, job.reader.input)
            summary.add_results(job.fitted(), results.tally, self._options)

    def estimate_error(self, *, label_error: float | None = None) -> ErrorEstimate:
        """The error to expect on the unlabelled rows, with a 90% interval.

        `label_error` stands in for the job's own. See `sparsetc.estimate_error`.
        """
        options = self._options
        if label_error is not None:
            options = replace(options, label_error=checked_label_error(label_error, options.task))
        with self._step("estimate_error") as (job, summary):
            summary.add_model(fitted := job.fitted(), options)
            summary.add_error(estimate := checked_estimate(fitted.fit, options.label_error))
            return estimate

    def audit(self, *, output: PathLike | None = None) -> Any:
        """A frame of the labelled rows, most suspect first.

        Its columns are `given`, `suggested`, `score` and `flagged`, as `sparsetc.audit_labels` has
        them, and then the text and any columns in `show`.

        Parameters
        ----------
        output : path, optional
            Write a file instead, and return nothing.
        """
        with self._step("audit", path := self._table_path(output)) as (job, summary):
            (rows, columns), data = audit_rows(job, summary), job.fitted().data
            if path is not None:
                return _write(path, for_rows(data, rows, columns))
            frame = pa.table(with_shown(data, rows, columns)).to_pandas()
            return frame.set_axis(job.reader.keys.index[in_file(data, rows)])

    def certify(
        self,
        checked: Any,
        precision: float = 0.95,
        confidence: float = 0.95,
        *,
        per_class: bool = False,
        recall: float | None = None,
        of: Any = None,
        sequential: bool = False,
    ) -> Certificate:
        """The most rows whose labels are right at the rate `precision`, as a checked sample proves.

        `results` then has the columns `accepted`, `final_label`, `label_source` and `trusted`,
        until the labels or the classes change. See `sparsetc.certify` for the promise.

        Parameters
        ----------
        checked : dict, Series, path or list of paths
            From keys to true labels, for the rows of ``suggest(n, random=True)``. Do not add them
            as labels.
        precision, confidence, per_class, recall, of, sequential
            As in `sparsetc.certify`.
        """
        self._require_classes("certify")
        promise = Promise(precision, confidence, per_class, recall, of, sequential)
        with self._step("certify") as (job, summary):
            return certify_job(job, checked, promise, summary)

    def ask(
        self,
        oracle: Callable[[pd.DataFrame], Any],
        *,
        accuracy: float = 0.95,
        confidence: float = 0.95,
        budget: int | None = None,
        batch_size: int = 50,
        answers: PathLike | None = None,
        classes: Iterable[Any] | None = None,
    ) -> AskOutcome:
        """Label every row to a proved accuracy, with as few calls of a costly labeller as it takes.

        It asks, refits and checks, until the promise is proved or the budget is spent. `results`
        then has the oracle's answer as the `label` wherever there is one, and the columns of
        `certify`. If the oracle raises, so does this, and the same call goes on from there.

        Parameters
        ----------
        oracle : callable
            From a frame of rows to their labels: in order, or by key in a dict or a Series. None
            skips a row, which then counts as wrong.
        accuracy : float
            The share of all rows that must agree with the oracle. The labels that the job has
            already count as its answers.
        confidence : float
            How surely that must hold.
        budget : int, optional
            The most rows to ask about, checks and earlier runs included.
        batch_size : int
            The most rows in one call.
        answers : path, optional
            A CSV file, which `labels=` reads. Each answer is there before it is used, and those to
            checks are in a file beside it. By default it is in a new temporary folder.
        classes : list, optional
            The answers to accept. By default they are the job's classes, if it was given `classes`
            or has each of them twice. Otherwise any answer can make a class, with a warning.
        """
        self._require_classes("ask")
        if not callable(oracle):
            raise InputError(
                f"ask takes a function of a frame of rows, got {type(oracle).__name__}"
            )
        if isinstance(classes, str):
            raise InputError(f"classes takes a list, got {classes!r}", option="classes")
        check_share("accuracy", accuracy)
        check_share("confidence", confidence)
        budget = None if budget is None else check_count("budget", budget)
        goal = Goal(accuracy, confidence, budget, check_count("batch_size", batch_size))
        path = os.fspath(
            answers or os.path.join(tempfile.mkdtemp(prefix="sparsetc-"), "answers.csv")
        )
        with self._step("ask") as (job, summary), claimed(path, job.reader.input.path):
            outcome = Asking(job, oracle, goal, path, classes).run()
            if job.current:
                summary.add_model(job.current, self._options)
            summary.add("Asked", str(outcome), **vars(outcome))
        return outcome

    def predict(self, new: Any, *, output: PathLike | None = None, **reading: Any) -> Any:
        """A frame with the `label`, `confidence` and `novelty` of new rows, indexed by their keys.

        Parameters
        ----------
        new : path, frame, AnnData, array, dict or list
            As `data`, or a dict of columns, a list of records, or one record. Columns are found by
            name, and are coded, filled and scaled as those of the fit were.
        output : path, optional
            Write a file instead, streamed if need be, and return nothing.
        **reading
            For these rows alone: `id_column`, `text`, `text_column`, `encoder`, `image`,
            `image_encoder`, `impute`, `decimal`, `encoding`, `no_header`, `sheet`, `obsm` and
            `cache`.
        """
        refuse_unknown(set(reading) - set(READING), READING, "predict")
        kept = {
            name: getattr(self._options, name)
            for name in ("max_memory", "scheduler", "n_jobs", "verbose")
        }
        options, summary = (
            Options.of(**{"cache": self._options.cache} | reading, **kept),
            SummaryLines(),
        )
        data = os.fspath(new) if isinstance(new, str | os.PathLike) else None
        if (path := None if output is None else self._checked_path(output, data)) is not None:
            check_results_name(path, data)
        trained, frame = self._fitted(), None
        new = from_record(new, trained.steps)
        with working(options, path) as workspace:
            results, source = predict_rows(trained, new, options, workspace, summary)
            if path is None:
                frame = new_rows_frame(pa.concat_tables(results.tables), source)
            else:
                results.write(path, source)
        self._summary = summary.finished()
        return frame

    def write_report(self, path: PathLike) -> None:
        """Write one self-contained HTML page about the model. It needs matplotlib."""
        path = self._checked_path(path)
        import_matplotlib("figure")
        job = self._own_job("write_report")
        with job.reader.working():
            fitted = job.fitted()
            refuse_answers(path)
            write_job_report(fitted, path, self._options.label_error)

    def save(self, path: PathLike) -> None:
        """Write the model, and how it reads rows, for `load` and ``sparsetc predict``.

        The file holds no pickle. It does hold X and the labels, so guard it as you do the data.
        """
        path, trained = self._checked_path(path), self._fitted()
        with working(self._options):
            refuse_answers(path)
            trained.save(path)

    @property
    def model(self) -> Any:
        """The fitted estimator. It takes X as it is after the columns were coded and scaled."""
        return self._fitted().model

    def summary(self) -> Summary:
        """What the last step read and did, as the command of its name prints it.

        It lists the columns that were left out, and any notes on reading. It never starts a fit.
        """
        if self._summary is not None:
            return self._summary
        lines, job = SummaryLines(), self._job
        if job is None:
            targets: Any = self._fitted().fit.targets
            lines.add("Model", f"{self._fitted().path}, which holds no input rows")
            lines.add("Task", "" if targets.task == "classes" else targets.task, task=targets.task)
            if targets.task != "number":
                names = targets.classes.tolist()
                text = f"{len(names):,}: {listed(names)}"
                lines.add(targets.task.capitalize(), text, **{targets.task: names})
        elif job.current:
            lines.add_model(job.current, self._options)
        elif job.reader.known:
            lines.add_survey(job.reader.input.name, job.reader.known, job.labels, self._options)
            lines.add("Method", f"{self._options.method}, not yet fitted")
        else:
            lines.add("Data", f"{job.reader.input.name}, which will be read in blocks")
        return lines.finished()

    def __repr__(self) -> str:
        if (job := self._job) is None:
            trained = self._fitted()
            what = _counted(trained.fit.targets.task, trained.fit.targets.n_columns)
            return f"<Labeler loaded from {trained.path}: predicts {what}>"
        size = "not yet read"
        if survey := job.reader.known:
            labels = job.labels
            task = self._options.task
            what = _counted(task, count_columns(labels.values, self._options))
            joint = "of" if task == "number" else "in"
            size = f"{survey.n_rows:,} rows, {len(labels.rows):,} labels {joint} {what}"
        state = "fitted" if job.current else "not yet fitted"
        return f"<Labeler of {job.reader.input.name}: {size}, {state}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __dir__(self) -> list[str]:
        # Notebooks and debuggers read whatever is listed, and this one would start a fit.
        is_ready = self._job is None or self._job.current is not None
        return [name for name in object.__dir__(self) if is_ready or name != "model"]

    def _require_classes(self, method: str) -> None:
        if (task := self._options.task) != "classes":
            raise InputError(f"{method}() is for classes, and not for {option('task', task)}")

    def _own_job(self, method: str) -> Job:
        if self._job is None:
            raise InputError(
                f"{method}() needs the input's rows, and a model file holds none, so a loaded job "
                "can only predict; make a new Labeler of the data and its labels"
            )
        return self._job

    @contextmanager
    def _step(self, method: str, output: str | None = None) -> Iterator[tuple[Job, SummaryLines]]:
        """Around a method that needs the rows. What it adds to the lines is the new `summary`."""
        job, lines = self._own_job(method), SummaryLines()
        with job.reader.working(output):
            yield job, lines
        self._summary = lines.finished() if lines.lines else None

    def _fitted(self) -> Trained:
        if (job := self._job) is not None:
            if (fitted := job.current) is None or fitted.is_rough:
                with job.reader.working():
                    fitted = job.fitted()
            if self._trained is None or self._trained.model is not fitted.model:
                self._trained = Trained(fitted.model, fitted.data.preprocessing)
        assert self._trained is not None
        return self._trained

    def _table_path(self, output: PathLike | None) -> str | None:
        if output is None:
            return None
        check_table_name(os.fspath(output))
        return self._checked_path(output)

    def _checked_path(self, output: PathLike, new: str | None = None) -> str:
        """The path, once it is known to be writable, and to be none of the files that are read."""
        own = self._job and self._job.reader.input.path
        inputs = {data_name(): [path for path in (own, new) if path], **self._options.side_files}
        if new and self._trained and self._trained.path:
            inputs["the model"] = [self._trained.path]
        check_outputs({"the output": os.fspath(output)}, inputs)
        return os.fspath(output)


def job_of(labeler: Labeler) -> Job:
    """For the labelling page. As a method it would be public, and so promised for good."""
    return labeler._own_job("label")  # noqa: SLF001


def _counted(task: str, n_columns: int) -> str:
    return "a number" if task == "number" else f"{n_columns:,} {task}"


def _write(path: str, columns: dict[str, Cells]) -> None:
    with replacing(path):
        write_table(path, columns)


KEYWORDS = [
    name for name, each in signature(Labeler).parameters.items() if each.kind is each.KEYWORD_ONLY
]
