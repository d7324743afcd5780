"""From a decoder's pieces and tokens to the text that a person would read.

These few rules stand in for Moses's detokeniser, which takes 0.3 s to import and is too slow for
lists of a thousand. They need no language, and leave text alone unless it shows tokenisation.
"""

import re

from fsmt_tools.text.records import looks_segmented

_SPAN = re.compile(r" ?\|\d++-\d++(?:,[^|]*+)?\|")
_BYTES = re.compile(r"(?:<0x[0-9A-F]{2}>)+")
_ESCAPES = {"apos": "'", "quot": '"', "lt": "<", "gt": ">", "#91": "[", "#93": "]", "amp": "&"}
_ESCAPE = re.compile(f"&({'|'.join(_ESCAPES)});")
# Each pattern starts with a mark and then looks back, which is far faster than the reverse.
_ATTACHED = re.compile(r"[,?!.](?<=[^\W\d].)(?:$|(?<!\.) )")
_APART = re.compile(r"[,.?!:;)'&@](?:(?<= [,.?!:;)])(?: |$)|(?<= ')\w|(?<= n')t|apos;|quot;|-@)")
_BEFORE = re.compile(r" (?=[,.?!:;%)\]}]++(?: |$)|'[^\W\d]|n't\b)")
_AFTER = re.compile(r"([(\[{¿¡$£€](?<!\S.)|'(?<=[^\W\d]')) ")
_POSSESSIVE = re.compile(r" ' s\b")  # as Europarl has it
_OPENING = re.compile(r"""^(["']) """)
_QUOTED = re.compile(r"""(["'])(?<!\S.) ([^"]*?) \1(?![^\s,.?!:;)])""")


def _decode_bytes(run: re.Match[str]) -> str:
    text = bytes.fromhex(run[0].replace("<0x", "").replace(">", "")).decode(errors="replace")
    return text.replace("\n", " ")


def words(field: str, own: bool = False) -> str:
    """A list's text field without phrase spans, with its pieces joined and its bars restored.

    `own` is for `fsmt-decode`, whose other marks and outer spaces belong to the text.
    """
    if own:
        text = field.removeprefix(" ").removesuffix(" ")
    else:
        text = (_SPAN.sub("", field) if "|" in field else field).strip()
        text = text.replace("@@ ", "").removesuffix("@@")
    if "▁" in text and all(looks_segmented(part) for part in text.split("\t") if part):
        text = text.replace(" ", "").replace("▁", " ").replace("\t ", "\t").removeprefix(" ")
        text = _BYTES.sub(_decode_bytes, text)
    return text.replace("&#124;", "|")


def detokenise(text: str) -> str:
    if not _APART.search(text) or _ATTACHED.search(text):
        return text
    if "&" in text:
        text = _ESCAPE.sub(lambda escape: _ESCAPES[escape[1]], text)
    text = _AFTER.sub(r"\1", _BEFORE.sub("", text.replace(" @-@ ", "-")))
    if '" ' in text or "' " in text:
        text = _QUOTED.sub(r"\1\2\1", _POSSESSIVE.sub("'s", text)).replace("s ' ", "s' ")
        text = _OPENING.sub(r"\1", text)
    return text
