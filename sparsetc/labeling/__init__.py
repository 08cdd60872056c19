"""What a `Fit` says of its labels: how well they are predicted, which to check and which to add."""
