"""What each part of the page shows, as JSON."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from importlib.util import find_spec
from itertools import islice
from typing import Any

import numpy as np

from sparsetc._runtime.errors import shortened
from sparsetc.data.side_files._label_values import class_name
from sparsetc.workflow.live._check import CONFIDENCE
from sparsetc.workflow.live._live_job import STRUCK, LiveJob

Json = dict[str, Any]

HAS_EXCEL = find_spec("xlsxwriter") is not None
SCREENFUL, LISTED = 36, 48
LONGEST_TEXT, LONGEST_IN_LIST, MOST_COLUMNS, MOST_COLUMNS_IN_LIST = 200_000, 320, 300, 6


def status(live: LiveJob) -> Json:
    snapshot, ledger = live.snapshot, live.ledger
    estimate, check = snapshot.estimate, live.check()
    return {
        "name": os.path.basename(os.path.abspath(live.name)),
        "task": live.options.task,
        "separator": live.options.tag_separator,
        "answersFile": ledger.answers.path,
        "rows": live.rows.n_rows,
        "labels": len(ledger.labels()),
        "classes": sorted(ledger.counts(), key=_natural),
        "hasModel": snapshot.fit is not None,
        "isCurrent": live.is_current,
        "doing": live.worker.doing,
        "failure": live.worker.failure,
        "estimate": estimate and asdict(estimate),
        "isChecking": check is not None,
        "hasExcel": HAS_EXCEL,
    }


def card(live: LiveJob, row: int | None, *, is_blind: bool = False) -> Json | None:
    """One row in full. If it `is_blind`, nothing in it comes from the model."""
    if row is None:
        return None
    (own,) = _cards(live, [row], LONGEST_TEXT, MOST_COLUMNS)
    if is_blind:
        return own | {"guess": "", "chances": {}}
    answer = live.ledger.answers.answers.get(row, {})
    return own | {"chances": live.snapshot.chances(row), "struckFrom": answer.get(STRUCK, "")}


def listing(live: LiveJob, rows: Iterable[int], most: int = LISTED) -> list[Json]:
    return _cards(live, list(islice(rows, most)), LONGEST_IN_LIST, MOST_COLUMNS_IN_LIST)


def _cards(live: LiveJob, rows: list[int], longest: int, most_columns: int) -> list[Json]:
    held, places = live.rows, np.array(rows, np.intp)
    own = zip(rows, held.cells(places), live.snapshot.guesses(places), strict=True)
    return [
        {
            "row": row,
            "key": f"Row {row + 1:,}" if held.keys is None else shortened(held.keys[row]),
            "texts": [[name, _start(cells[name], longest)] for name in held.texts],
            "fields": [
                [name, _start(text, longest)]
                for name, text in cells.items()
                if name not in held.texts and name not in held.pictures
            ][:most_columns],
            "pictures": list(held.pictures),
            "label": live.ledger.label_of(row),
            "answer": live.ledger.answers.answers.get(row),
            "guess": guess,
        }
        for row, cells, guess in own
    ]


def search(live: LiveJob, query: str) -> Json:
    """Rows of a check are left out, or a label for one would spoil it."""
    found = live.rows.search(query) if query.strip() else np.empty(0, np.intp)
    found = np.setdiff1d(found, list(live.ledger.checks.answers))
    is_labelled = np.isin(found, list(live.ledger.labels()))
    return {
        "total": len(found),
        "cards": listing(live, map(int, found[np.argsort(is_labelled, kind="stable")])),
    }


def classes(live: LiveJob) -> Json:
    counts, modelled = live.ledger.counts(), live.snapshot.by_class
    own = [
        {"name": name, "labels": counts[name], "rows": None, "error": None} | modelled.get(name, {})
        for name in sorted(counts, key=_natural)
    ]
    return {"classes": own, "lastRenaming": (live.ledger.notes["renamings"] or [None])[-1]}


def answers(live: LiveJob, name: str) -> Json:
    """The latest first; of one class or tag, if that is named."""
    ledger = live.ledger
    rows = list(dict.fromkeys([*reversed(ledger.answers.answers), *ledger.labels()]))
    rows = [row for row in rows if not name or name in ledger.names_in(ledger.label_of(row))]
    return {"total": len(rows), "cards": listing(live, rows)}


def suspects(live: LiveJob) -> Json:
    found = live.suspects()
    cards = listing(live, (row for row, _, _ in found))
    pairs = zip(cards, found, strict=False)
    return {
        "total": len(found),
        "cards": [own | {"guess": each[1], "doubt": each[2]} for own, each in pairs],
    }


def progress(live: LiveJob) -> Json:
    warnings = [*live.reading_notes, *live.snapshot.warnings]
    return {"curve": live.ledger.notes["curve"], "warnings": warnings}


def check(live: LiveJob) -> Json:
    own, found = live.check(), live.ledger.checks.labels()
    if own is None:
        return {"isActive": False, "hasEnded": bool(live.ledger.notes["checks"])}
    sample, proof = own.sample(found), live.proof
    result: Json | None = None
    if proof and proof[0] is own:
        _, n_checked, certificate = proof
        by_class = [
            [class_name(name), *each] for name, each in certificate.accepted_by_class.items()
        ]
        result = {name: getattr(certificate, name) for name in ("error", "low", "high", "n_more")}
        result |= {
            "checked": n_checked,
            "accepted": int(certificate.accepted.sum()),
            "byClass": by_class,
        }
    upcoming = own.order[len(sample) : len(sample) + 1].tolist()
    return {
        "isActive": True,
        "precision": own.promise.precision,
        "perClass": own.promise.per_class,
        "confidence": CONFIDENCE,
        "checked": len(sample),
        "unlabelled": len(own.order),
        "last": sample[-1] if sample else None,
        "card": card(live, upcoming[0] if upcoming else None, is_blind=True),
        "certificate": result,
    }


def _start(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + " …"


def _natural(name: str) -> tuple[int, str]:
    return (len(name), name) if name.isdecimal() else (1 << 30, name.casefold())
