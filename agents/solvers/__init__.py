"""Agents that are handed a task's demonstrations: the vote and the search. They are not RL."""
