"""What each table of scores runs, and how it is laid out. A module lists its own in `TABLES`."""
