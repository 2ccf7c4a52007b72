"""Formgrader writes a student's id and name into its pages as HTML. These keep them text."""

import html
import re
from typing import Any
from urllib.parse import quote

from nbformat import NotebookNode
from nbgrader.server_extensions.formgrader.base import BaseHandler

_render = BaseHandler.render


def render(handler: BaseHandler, template: str, **values: Any) -> str:
    """The id also goes into a script that builds addresses from it, so it is escaped as one."""
    if "student_id" in values:
        unsafe = r'[<>"&\\\x00-\x1f]'
        values["student_id"] = re.sub(unsafe, lambda c: quote(c[0]), values["student_id"])
    return _render(handler, template, **values)


def escape_names(notebook: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
    """A preprocessor for the page on which a notebook is marked."""
    for key in ("student", "first_name", "last_name", "notebook_path"):
        if resources.get(key):
            resources[key] = html.escape(resources[key])
    return notebook, resources
