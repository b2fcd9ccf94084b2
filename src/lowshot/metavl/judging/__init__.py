"""Human evaluation: the page, the files that it saves, and their tally."""
