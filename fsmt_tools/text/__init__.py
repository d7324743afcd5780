"""Tags, subwords, sentences and protected spans."""
