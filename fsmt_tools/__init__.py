"""Measure and control formality in machine translation."""
