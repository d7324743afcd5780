"""Inducing a formality lexicon from text (Niu, Martindale and Carpuat 2017, section 3.1)."""
