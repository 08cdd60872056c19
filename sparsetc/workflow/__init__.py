"""Private: `Labeler`, from the user's data to results in a frame or a file."""
