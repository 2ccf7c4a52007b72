"""The one place where Layerwise reaches into nbgrader, which has no setting for its converters."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nbgrader.apps import api, autogradeapp, generateassignmentapp, generatefeedbackapp
from nbgrader.validator import Validator
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from layerwise_grader import lms

_CONVERTERS = {
    "generate.GenerateAssignment": generateassignmentapp,
    "autograde.Autograde": autogradeapp,
    "feedback.GenerateFeedback": generatefeedbackapp,
}
_run_for_validation = Validator._preprocess


def install(c: Config) -> None:
    """Called from nbgrader_config.py, many times over: so it starts nothing, and imports lazily."""
    for path, command in _CONVERTERS.items():
        for module in (command, api):  # Formgrader goes through the API
            setattr(module, path.partition(".")[2], _lazily(path))
    api.NbGraderAPI.get_submitted_timestamp = _timestamp
    Validator._preprocess = _validate
    if formgrader := sys.modules.get("nbgrader.server_extensions.formgrader.base"):
        formgrader.BaseHandler.render = import_item(f"{__package__}.formgrader.render")
        c.HTMLExporter.preprocessors = [f"{__package__}.formgrader.escape_names"]
    lms.configure(c)


def _lazily(path: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: import_item(f"{__package__}.{path}")(*args, **kwargs)


def _validate(validator: Validator, notebook: Any) -> Any:
    return _run_for_validation(validator, _lazily("validate.skip_as_grading_does")(notebook))


def _timestamp(self: api.NbGraderAPI, assignment_id: str, student_id: str) -> Any:
    """One timestamp that nbgrader cannot parse would take down Formgrader's list of hand-ins."""
    from layerwise_grader.read import read_timestamp

    folder = self.coursedir.format_path(
        self.coursedir.submitted_directory, student_id, assignment_id
    )
    path = Path(folder, "timestamp.txt")
    return read_timestamp(path) if path.is_file() else None
