"""What the predictors derive from the rows and their graph. None of it reads a label."""
