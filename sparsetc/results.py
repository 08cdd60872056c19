"""The types that public functions and methods return."""

from sparsetc.estimators._solve import Solution
from sparsetc.kernel_check import KernelCheck
from sparsetc.labeling._audit import LabelAudit
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.labeling._real_error import NumberError, TagError
from sparsetc.selection._certificate import Certificate
from sparsetc.selection._leave_one_out import LeaveOneOut
from sparsetc.workflow._asking import AskOutcome
from sparsetc.workflow._summary import Summary

__all__ = [
    "AskOutcome",
    "Certificate",
    "ErrorEstimate",
    "KernelCheck",
    "LabelAudit",
    "LeaveOneOut",
    "NumberError",
    "Solution",
    "Summary",
    "TagError",
]
