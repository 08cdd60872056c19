"""From rows and their labels to a `Fit`."""
