"""Reading and preparing the text tasks, captions and questions."""
