"""What numbers and tags share: they are real columns, fitted and pooled by least squares."""
