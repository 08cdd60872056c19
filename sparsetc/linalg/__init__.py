"""Private: the forms of R, and the solvers for R + C. Knows nothing of classes."""
