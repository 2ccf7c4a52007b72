"""The HTML that people read, and keeping students' text inert in it."""
