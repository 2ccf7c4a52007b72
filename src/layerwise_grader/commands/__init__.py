"""What runs behind nbgrader's own commands. `seam` puts each in its place."""
