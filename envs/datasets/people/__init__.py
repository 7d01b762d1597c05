"""People's recorded play, from Simon Strandgaard's ARC-Interactive History Dataset (MIT)."""
