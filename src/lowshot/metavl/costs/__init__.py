"""The steps, disk and time of MetaVL's long jobs."""
