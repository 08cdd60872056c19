"""Pictures, long texts and other languages, from the files themselves."""
