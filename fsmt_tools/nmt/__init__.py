"""Neural translation: the only package that imports torch."""
