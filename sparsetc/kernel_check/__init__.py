"""Linear or kernel? Huang and Lin's (2016) check, and the two classifiers that it probes with."""

from sparsetc.kernel_check._check import check_kernel
from sparsetc.kernel_check._degree2 import Degree2SVC
from sparsetc.kernel_check._multilinear import MultiLinearSVC
from sparsetc.kernel_check._result import KernelCheck

__all__ = ["Degree2SVC", "KernelCheck", "MultiLinearSVC", "check_kernel"]
