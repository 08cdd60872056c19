"""The types that public functions and methods return."""

from sparsetc.kernel_check import KernelCheck
from sparsetc.labeling._audit import LabelAudit
from sparsetc.labeling._error import ErrorEstimate
from sparsetc.selection._certificate import Certificate
from sparsetc.selection._leave_one_out import LeaveOneOut
from sparsetc.workflow._summary import Summary

__all__ = ["Certificate", "ErrorEstimate", "KernelCheck", "LabelAudit", "LeaveOneOut", "Summary"]
