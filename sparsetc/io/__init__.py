"""Private: tables, arrays and model files. Nothing here prints."""
