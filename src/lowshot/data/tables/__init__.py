"""The one reader of the tables that users bring."""
