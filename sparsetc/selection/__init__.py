"""Private: model selection by leave-one-out. Import its names from `sparsetc`."""
