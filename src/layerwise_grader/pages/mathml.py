"""LaTeX to the core of MathML, which is all that Chromium draws.

latex2mathml does the parsing. What it does not know, or writes in the wider MathML, is mended here.
"""

import html
import re
import unicodedata
from contextlib import suppress
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

_SYNONYMS = {
    r"\\(begin|end)\{(aligned|eqnarray\*?|split)\}": r"\\\1{align*}",
    r"\\(begin|end)\{(gathered|gather\*?)\}": r"\\\1{matrix}",
    # A bracket grows to the height of its group, so each matrix needs its own.
    r"\\begin\{([pbBvV]matrix|cases)\}": r"{\g<0>",
    r"\\end\{([pbBvV]matrix|cases)\}": r"\g<0>}",
    r"\\(begin|end)\{equation\*?\}": "",
    r"\\arg\s*\\(max|min)(?![a-z])": r"\\arg\1",
    r"\\tag\{([^{}]*)\}": r"\\qquad\\text{(\1)}",
    r"\\mathrm\{([A-Za-z]{2,})\}": r"\\text{\1}",
}
_LETTERS = {  # as Unicode names its mathematical alphabets
    "bold": "BOLD",
    "bold-italic": "BOLD ITALIC",
    "double-struck": "DOUBLE-STRUCK",
    "script": "SCRIPT",
}
_TOKENS = "mi", "mn", "mo", "mtext"
_SCRIPTED = "msub", "msup", "msubsup", "munder", "mover", "munderover"
_ORDINARY = set("|‖/⊤⌊⌋∂∇%.∞")  # symbols with no space around them
_CLOSING = set(")]}|‖⌋!′…⋯%∞")
_SPACED = set(";±∓⟵⟶⟷⟸⟹⟺⟼")
_THIN = "0.167em"


def convert(latex: str, display: str) -> str:
    if re.search(r"\\(def|(re)?new(command|environment)|DeclareMathOperator)", latex):
        raise ValueError("a few macros can expand to fill any memory")
    for pattern, known in _SYNONYMS.items():
        latex = re.sub(pattern, known, latex)
    math = convert_to_element(latex, display=display)
    for element in math.iter():
        element.text = html.unescape(element.text or "")
        if element.tag in _TOKENS:
            _mend_token(element)
        elif element.tag == "mpadded" and element.get("width", "").startswith("+"):
            element.attrib.clear()  # a relative size would be read as the whole
    for power in [*math.iter("msup")]:
        if "minsize" in power[0].attrib:  # a large bracket sags unless it has a row to sit in
            row = Element("mrow")
            row.extend([Element("mi"), power[0]])
            power[0] = row
    for table in math.iter("mtable"):
        _rule(table)
    for row in [*math.iter("mrow"), *math.iter("mtd"), *math.iter("mstyle")]:
        _space(row)
    return tostring(math, encoding="unicode")


def _mend_token(token: Element) -> None:
    text = token.text or ""
    if alphabet := _LETTERS.get(token.get("mathvariant", "")):
        token.text = "".join(_styled(letter, alphabet) for letter in text)
    if token.tag == "mo" and text[:1].isalpha():  # a name such as max, and not an operator
        token.tag = "mi"
        token.attrib = {"mathvariant": "normal"}
    elif token.tag == "mo" and text in _ORDINARY:
        token.attrib = {"lspace": "0", "rspace": "0", "stretchy": "false"} | token.attrib
    elif token.tag == "mi" and text in _SPACED:
        token.tag = "mo"
    if "minsize" in token.attrib:
        token.set("symmetric", "true")


def _rule(table: Element) -> None:
    """Give a table's lines to the rows and cells before them, where a stylesheet can draw them."""
    for row, line in zip(table, table.get("rowlines", "").split(), strict=False):
        row.set("rowlines", line)
    for row in table:
        for cell, line in zip(row, table.get("columnlines", "").split(), strict=False):
            cell.set("columnlines", line)


def _styled(letter: str, alphabet: str) -> str:
    name = re.sub("LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(letter, ""))
    for style in (alphabet, alphabet.removesuffix(" ITALIC")):  # no digit is italic
        with suppress(KeyError):
            return unicodedata.lookup(f"MATHEMATICAL {style} {name}")
    return letter


def _space(row: Element) -> None:
    """As TeX does: a sign clings to its number, and a function's name keeps off its neighbours."""
    for n, (left, right) in reversed(list(enumerate(pairwise(row), 1))):
        opens = left.tag == "mo" and left.text not in _CLOSING
        if opens and right.text in ("−", "+", "±"):
            right.set("form", "prefix")
        if (_is_name(left) and right.tag != "mo") or (_is_name(right) and not opens):
            row.insert(n, Element("mspace", width=_THIN))


def _is_name(element: Element) -> bool:
    base = element[0] if element.tag in _SCRIPTED and len(element) else element
    return base.tag == "mi" and len(base.text or "") > 1 and (base.text or "").isascii()
