"""Decides which kernel runs a problem and how it is tiled. All costs are here, and no code is written here."""
