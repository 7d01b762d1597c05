"""`env=arc_rules`: an episode builds a list of rules for a whole task. docs/arc-rules.md."""
