"""What an instructor gets: grading, feedback, reports and the `layerwise` command."""
