"""A trained model outside its run: asking it, and writing it to a folder of its own."""
