"""What may come beside the data: labels, hints, the names of classes, and edges."""
