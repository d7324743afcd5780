"""Reranking n-best lists by closeness to a formality level (Niu, Martindale and Carpuat 2017)."""
