"""Several tags as the target: their probabilities, and which of them a row is given."""
