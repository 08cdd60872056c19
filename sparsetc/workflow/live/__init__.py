"""A job that a person labels row by row, while its model is refitted behind them."""
