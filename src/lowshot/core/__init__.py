"""What every stage shares: files, random streams, jobs and their records."""
