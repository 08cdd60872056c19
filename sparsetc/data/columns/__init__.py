"""What each column of a table is, and how it becomes columns of X."""
