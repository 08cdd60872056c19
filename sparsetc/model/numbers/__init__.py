"""A number as the target: its scale, and the intervals around its estimates."""
