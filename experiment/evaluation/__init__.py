"""Plays a policy's episodes, and scores them."""
