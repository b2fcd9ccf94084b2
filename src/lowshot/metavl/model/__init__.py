"""The language model, the image encoder and the prefix between them."""
