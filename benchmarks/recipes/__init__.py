"""What each table of scores runs."""
