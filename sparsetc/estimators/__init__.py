"""Private: the scikit-learn classes. Import them from `sparsetc`."""
