"""A late penalty by the day."""

import math

from nbgrader.plugins import LateSubmissionPlugin
from traitlets import Float

DAY = 24 * 3600


class LatePenalty(LateSubmissionPlugin):
    percent_per_day = Float(
        0, min=0, max=100, help="Percentage of the score lost for each day, or part of one, late."
    ).tag(config=True)
    grace_minutes = Float(
        0, min=0, help="Lateness that costs nothing. The first day starts when it ends."
    ).tag(config=True)

    @property
    def is_on(self) -> bool:
        return bool(self.percent_per_day) or self.penalty_method == "zero"

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float | None:
        days = math.ceil((total_seconds_late - 60 * self.grace_minutes) / DAY)
        if days <= 0:
            return None
        if self.penalty_method == "zero":  # nbgrader's own setting keeps its meaning
            return score
        return score * min(100, days * self.percent_per_day) / 100 or None
