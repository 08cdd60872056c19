"""The library's warnings, with cures that the command line has."""

from sparsetc._runtime import notices

ADVICE: dict[type, str] = {
    notices.NotConverged: "try another --method",
    notices.Placeholder: 'name it with --unlabeled if it marks those, or add --unlabeled "" if not',
    notices.PoorRecall: "reduce the columns first, for instance by PCA",
    notices.UnequalUnits: "if the columns are in different units, scale them with --scale standard",
    notices.UnreachedRows: "see the column 'reached', and label some of them",
    notices.UntrustedLeaveOneOut: "the expected error counts them as wrong",
    notices.WeakGraph: "try --method auto",
}


def worded(warning: object) -> str:
    if isinstance(warning, notices.Notice) and type(warning) in ADVICE:
        return f"{warning.problem}; {ADVICE[type(warning)]}"
    return str(warning)
