"""Measures of translation output."""
