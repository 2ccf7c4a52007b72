"""What a student gets: the data, the checks and the figures. No solution lives here."""
