"""`sparsetc check-kernel`: would a kernel classifier beat a linear one?"""

import argparse
import json
from dataclasses import asdict, fields

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import advising
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from sparsetc.kernel_check import check_kernel
from sparsetc.workflow._advice import advice
from sparsetc.workflow._summary import left_out_lines


def run(arguments: argparse.Namespace) -> None:
    if arguments.edges is not None:
        raise InputError("check-kernel compares classifiers of features, and takes no --edges")
    scaling = None if arguments.scaling == "none" else arguments.scaling
    with progress.showing(True, delay=progress.QUIET_SECONDS), advising(advice()):
        given = {
            each.name: vars(arguments)[each.name]
            for each in fields(Settings)
            if each.name in arguments
        }
        data = read_dataset(arguments.data, Settings(**given))
        result = check_kernel(
            data.X, data.y, scaling=scaling, unlabeled=None, random_state=arguments.seed
        )
    if arguments.json:
        answer = {"verdict": result.verdict, "advice": result.advice, **asdict(result)}
        reading = {"notes": data.notes, "left_out": data.left_out, "warnings": arguments.warnings}
        print(json.dumps(answer | reading, indent=2, allow_nan=False))
        return
    print(*data.notes, *left_out_lines(data), result, sep="\n")
