"""Classes as targets: reading them from y, and deciding them from scores."""
