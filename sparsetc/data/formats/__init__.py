"""One module for each format of data, and in `_registry` the table of them."""
