"""The course's settings for nbgrader. docs/grading.md lists those you may want to change."""

from pathlib import Path

from layerwise_grader.seam import install

c = get_config()
install(c)

course = Path(__file__).resolve().parent
c.CourseDirectory.root = str(course)
c.CourseDirectory.course_id = "layerwise"
c.Exchange.root = str(course / "exchange")
