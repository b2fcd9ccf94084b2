"""All that is made from saved predictions."""
