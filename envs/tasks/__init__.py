"""ARC tasks: their files, scenarios, attempts and drawing. Every ARC environment builds on it."""
