"""Which labels to check, and which rows to label next."""
