"""The target `evidence`: controls, further seeds and prompts, and the text tasks."""
