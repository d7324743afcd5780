"""One encoder-decoder for the T5, BART and Marian families, and for models trained from nothing."""
