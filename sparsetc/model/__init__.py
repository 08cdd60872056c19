"""The fitted model, `Fit`, and the learners that make one. Nothing here is an estimator."""
