"""The grader's own settings, as `c.Grading.NAME` in nbgrader_config.py."""

import math
import os
from functools import cached_property

import psutil
from nbgrader.preprocessors import Execute
from traitlets import Bool, Float, Integer, List, Unicode, default
from traitlets.config import Configurable


class Grading(Configurable):
    confine = Bool(
        True, help="If False, students' code runs with all of your rights, as in stock nbgrader."
    ).tag(config=True)
    readable = List(
        Unicode(), help="More folders that students' code may read, such as a shared data set."
    ).tag(config=True)
    memory_mb = Integer(2048, min=64, help="Memory for one hand-in, besides the libraries.").tag(
        config=True
    )
    hand_in_timeout = Float(
        min=1, help="Seconds for one hand-in. By default 600, or 20 times `Execute.timeout`."
    ).tag(config=True)
    workers = Integer(
        min=1, help="Hand-ins graded at once. By default one for each core, if memory allows."
    ).tag(config=True)

    @property
    def memory(self) -> int:
        return self.memory_mb * 2**20

    @cached_property
    def execute(self) -> Execute:
        """nbgrader's own preprocessor, for its settings alone."""
        return Execute(parent=self)

    @property
    def cell_timeout(self) -> float:
        return self.execute.timeout if (self.execute.timeout or 0) > 0 else math.inf

    @default("hand_in_timeout")
    def _default_hand_in_timeout(self) -> float:
        return max(600, 20 * self.cell_timeout)

    @default("workers")
    def _default_workers(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max(1, min(cores or 1, psutil.virtual_memory().available // self.memory))
