"""Models of how formal a text is."""
