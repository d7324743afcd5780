"""Selection of training pairs."""
