"""The one place where Layerwise reaches into nbgrader, which has no setting for its converters."""

import sys
from pathlib import Path
from typing import Any

import nbgrader.api
from nbgrader import converters
from nbgrader.apps import api, autogradeapp, generateassignmentapp, generatefeedbackapp
from nbgrader.dbutil import ALEMBIC_DIR
from nbgrader.validator import Validator
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from layerwise_grader import lms

_CONVERTERS = {
    "generate.GenerateAssignment": generateassignmentapp,
    "autograde.Autograde": autogradeapp,
    "feedback.GenerateFeedback": generatefeedbackapp,
}
_COMMANDS = f"{__package__}.commands"
_run_for_validation = Validator._preprocess


def install(c: Config) -> None:
    """Called from nbgrader_config.py, many times over: so it starts nothing, and imports lazily."""
    for path, command in _CONVERTERS.items():
        stand_in = _stand_in(path)
        for module in (command, api):  # Formgrader goes through the API
            setattr(module, stand_in.__name__, stand_in)
    api.NbGraderAPI.get_submitted_timestamp = _timestamp
    nbgrader.api.get_alembic_version = _schema_version
    Validator._preprocess = _validate
    if formgrader := sys.modules.get("nbgrader.server_extensions.formgrader.base"):
        formgrader.BaseHandler.render = import_item(f"{_COMMANDS}.formgrader.render")
        c.HTMLExporter.preprocessors = [f"{_COMMANDS}.formgrader.escape_names"]
    lms.configure(c)


def _stand_in(path: str) -> type:
    """nbgrader's class, except that calling it imports ours and makes one of those."""

    def make(_: type, *args: Any, **kwargs: Any) -> Any:
        return import_item(f"{_COMMANDS}.{path}")(*args, **kwargs)

    name = path.partition(".")[2]
    return type(name, (getattr(converters, name),), {"__new__": make})


def _validate(validator: Validator, notebook: Any) -> Any:
    from layerwise_grader.commands.validate import skip_as_grading_does

    return _run_for_validation(validator, skip_as_grading_does(notebook))


def _schema_version() -> str | None:
    """nbgrader runs `alembic` for this, which fails unless the environment is activated."""
    from alembic.script import ScriptDirectory

    return ScriptDirectory(ALEMBIC_DIR).get_current_head()


def _timestamp(self: api.NbGraderAPI, assignment_id: str, student_id: str) -> Any:
    """One timestamp that nbgrader cannot parse would take down Formgrader's list of hand-ins."""
    from layerwise_grader.reading.read import read_timestamp

    folder = self.coursedir.format_path(
        self.coursedir.submitted_directory, student_id, assignment_id
    )
    path = Path(folder, "timestamp.txt")
    return read_timestamp(path) if path.is_file() else None
