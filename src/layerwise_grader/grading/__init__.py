"""Grading a class: each hand-in's marks, the gradebook and the summary."""
