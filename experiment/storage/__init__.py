"""Run folders, sweep folders and checkpoints: the only code that knows a stored file's name."""
