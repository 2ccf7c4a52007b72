"""Markdown to HTML that needs neither script nor network: maths becomes MathML."""

import base64
import html
import mimetypes
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nh3
import pygments
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_by_name
from pygments.util import ClassNotFound

from layerwise_grader.pages import mathml
from layerwise_grader.reading.read import joined

_MATHML = """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow ms
mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_LAYOUT = """accent columnalign columnlines columnspacing display displaystyle fence form largeop
linethickness lspace mathvariant maxsize minsize movablelimits notation rowlines rspace scriptlevel
separator stretchy symmetric width"""
MAX_PICTURES = 20_000_000  # bytes, for a page


def _keep(tag: str, attribute: str, value: str) -> str | None:
    """Links lead to the web, and pictures are embedded or lie in the notebook's own folder."""
    if attribute == "href":  # Formgrader would strip `files/` from `files/javascript:...`
        return value if value.startswith(("https://", "http://", "mailto:", "#")) else None
    if attribute == "src" and not value.startswith("data:image/"):
        return None if re.search(r"^[/\s]|[:\\\x00-\x1f]|//|\.\.", unquote(value)) else value
    return value


clean = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | set(_MATHML.split()),
    attributes=nh3.ALLOWED_ATTRIBUTES | {tag: set(_LAYOUT.split()) for tag in _MATHML.split()},
    url_schemes={"data", "http", "https", "mailto"},
    attribute_filter=_keep,
).clean


class _Renderer(IPythonRenderer):
    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre><code>{html.escape(code)}</code></pre>"

    def heading(self, text: str, level: int, **attributes: Any) -> str:
        return f"<h{level}>{text}</h{level}>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return super().image(text, url.removeprefix("attachment:"), title)  # if one is missing

    def inline_math(self, body: str, display: str = "inline") -> str:
        try:
            return mathml.convert(body, display)
        except Exception:  # latex2mathml has a dozen errors of its own, with no common base
            return f"<code>{html.escape(body)}</code>"

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(f"\\begin{{{name}}}{body}\\end{{{name}}}")


def render(markdown: str, attachments: dict[str, Any] | None = None, tags: bool = True) -> str:
    """With tags off, whatever looks like HTML stays text."""
    for name, bundle in (attachments or {}).items():
        for mime, content in bundle.items() if isinstance(bundle, dict) else []:
            image = f"data:{mime};base64,{''.join(joined(content).split())}"
            markdown = markdown.replace(f"attachment:{name}", image, 1)
    return clean(MarkdownWithMath(_Renderer(escape=not tags)).render(markdown))


def highlight(code: str, language: str) -> str:
    return f"<pre><code>{pygments.highlight(code, *_highlighter(language))}</code></pre>"


@cache
def _highlighter(language: str) -> tuple[Any, Any]:
    lexer = TextLexer
    with suppress(ClassNotFound):
        lexer = find_lexer_class_by_name(language.lower())
    return lexer(), HtmlFormatter(nowrap=True)


class Pictures:
    """Puts a folder's pictures into the cleaned HTML that names them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.room = folder.resolve(), MAX_PICTURES

    def embed(self, cleaned: str) -> str:
        return re.sub(r'(<img(?: [\w-]+="[^"]*")*?) src="(?!data:)([^"]*)"', self._one, cleaned)

    def _one(self, image: re.Match[str]) -> str:
        with suppress(OSError, ValueError):
            path = (self.folder / unquote(html.unescape(image[2]))).resolve()
            mime, size = mimetypes.guess_type(path)[0] or "", path.stat().st_size
            if path.is_relative_to(self.folder) and mime.startswith("image/") and size <= self.room:
                self.room -= size
                content = base64.b64encode(path.read_bytes()).decode()
                return f'{image[1]} src="data:{mime};base64,{content}"'
        return image[1]
