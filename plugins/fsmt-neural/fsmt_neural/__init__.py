"""Formality scores and meaning similarity from Hugging Face models."""

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
