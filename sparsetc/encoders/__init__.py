"""Texts as vectors: a sentence encoder or TF-IDF, with progress and a cache."""
