"""Trust with labels as people and language models really make them."""
