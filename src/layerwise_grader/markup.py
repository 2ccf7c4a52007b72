"""Markdown to HTML that needs neither script nor network: maths becomes MathML."""

import html
from typing import Any

import nh3
from latex2mathml.converter import convert
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from layerwise_grader.read import joined

_MATHML = """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mroot mrow ms
mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_LAYOUT = """accent columnalign columnspacing display displaystyle fence form largeop linethickness
lspace mathvariant maxsize minsize movablelimits rspace scriptlevel separator stretchy width"""


def _keep(tag: str, attribute: str, value: str) -> str | None:
    is_data = value.lstrip().lower().startswith("data:")
    if attribute == "src":  # nothing is fetched from elsewhere
        return value if is_data or not ({":", "\\"} & set(value) or "//" in value) else None
    return None if is_data else value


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
            return convert(body, display=display)
        except Exception:  # it has a dozen errors of its own, with no common base
            return f"<code>{html.escape(body)}</code>"

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(f"\\begin{{{name}}}{body}\\end{{{name}}}")


def render(markdown: str, attachments: dict[str, Any] | None = None) -> str:
    for name, bundle in (attachments or {}).items():
        for mime, content in bundle.items() if isinstance(bundle, dict) else []:
            image = f"data:{mime};base64,{''.join(joined(content).split())}"
            markdown = markdown.replace(f"attachment:{name}", image, 1)
    return clean(MarkdownWithMath(_Renderer(escape=False)).render(markdown))
