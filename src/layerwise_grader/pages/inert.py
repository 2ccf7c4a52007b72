"""Making what a student wrote or displayed safe to store, since Formgrader shows it unchecked."""

import base64
import mimetypes
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict

from layerwise_grader.pages import markup
from layerwise_grader.reading.read import joined

_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
# Without these, Markdown yields no tag or link of its own, nor a heading, whose id could take the
# place of a marker's field.
_MARKUP = re.compile(r"[<#]|\]\s*[(:]|```|~~~|[=-][ \t\r]*$", re.MULTILINE)
_SIGNIFICANT = "\n\r$\\["  # could end the block, or start maths or a link in it


def outputs(untrusted: Any, results: bool = True) -> list[NotebookNode]:
    """Well-formed outputs with no script in them. Streams all become stdout."""
    found = []
    for output in untrusted:
        kind = output["output_type"]
        if kind == "stream":
            found.append({"output_type": kind, "name": "stdout", "text": joined(output["text"])})
        elif kind == "error" and results:
            lines = output["traceback"]
            lines = map(joined, lines) if isinstance(lines, list) else [joined(lines)]
            found.append(error_output(joined(output["ename"]), joined(output["evalue"]), *lines))
        elif kind == "execute_result" and results:
            found.append(_display(kind, output["data"]) | {"execution_count": None})
        elif kind != "error":
            found.append(_display("display_data", output["data"]))
    return from_dict(found)


def error_output(name: str, message: str, *traceback: str) -> NotebookNode:
    lines = list(traceback) or [f"\x1b[31m{name}\x1b[0m: {message}"]
    return NotebookNode(output_type="error", ename=name, evalue=message, traceback=lines)


def typed(untrusted: dict[str, Any], record: Any) -> dict[str, Any]:
    """The fields of a dataclass, each of exactly its type."""
    if not all(type(untrusted[f.name]) is f.type for f in fields(record)):
        raise TypeError(record)
    return untrusted


def _display(kind: str, bundle: dict[str, Any]) -> dict[str, Any]:
    given = {mime: joined(content) for mime, content in bundle.items()}
    data = {"text/plain": given.get("text/plain") or " "}
    if images := [m for m in ("image/png", "image/jpeg") if _BASE64.fullmatch(given.get(m, ""))]:
        data[images[0]] = given[images[0]]
    elif svg := given.get("image/svg+xml"):  # in an <img>, its scripts do not run
        source = base64.b64encode(svg.encode()).decode()
        data["text/html"] = f'<img src="data:image/svg+xml;base64,{source}">'
    elif "text/html" in given:
        data["text/html"] = markup.clean(given["text/html"])
    elif text := given.get("text/markdown") or given.get("text/latex"):
        data["text/html"] = markup.render(text)
    return {"output_type": kind, "data": data, "metadata": {}}


def markdown(source: str, attachments: Any) -> str:
    """The text itself if it is plain, or else its cleaned HTML as a single block."""
    if not _MARKUP.search(source):
        return source
    rendered = markup.render(source, attachments if isinstance(attachments, dict) else {})
    return f"<div>{rendered.translate({ord(c): f'&#{ord(c)};' for c in _SIGNIFICANT})}</div>"


def file_name(path: Path) -> Path:
    """Formgrader serves a hand-in's files, so one that a browser would run becomes text."""
    kind = mimetypes.guess_type(f"/{path.name}")[0] or ""
    return path.with_name(f"{path.name}.txt") if kind.endswith(("html", "xml")) else path
