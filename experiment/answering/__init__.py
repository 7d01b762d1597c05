"""Answers test inputs with any solver, and scores the answers."""
