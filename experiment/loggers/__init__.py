"""What a run shows in the terminal, and sends to W&B."""
