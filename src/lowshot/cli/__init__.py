"""The `lowshot` command. A subcommand imports its work only when it runs."""
