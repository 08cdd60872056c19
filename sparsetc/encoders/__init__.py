"""Texts and pictures as vectors: the encoders, with their progress and their cache."""
