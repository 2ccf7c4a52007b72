"""From a hand-in's files to the notebook to grade: read, choose, match, rebuild."""
