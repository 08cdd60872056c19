"""Delimited text as people save it. Mend it where it misreads, and add no more guessing."""
