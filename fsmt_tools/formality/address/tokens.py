"""Words and marks as the grammars see them, with what is not prose reduced to a stand-in."""

import re
from collections.abc import Callable, Collection
from typing import TypeAlias

# How certain it is that a form addresses the reader. The sign says how: + formally, - informally.
# POSSIBLE stays inside the ±0.3 at which lapses are listed.
SURE, LIKELY, POSSIBLE = 1.0, 0.8, 0.2

CODE, OPTION, EDGE = "<code>", "<option>", "<edge>"
QUOTES = frozenset("\"'`«»„“”‚‘’‹›")
ENDS = frozenset([EDGE, *".!?…:;"])
PAUSES = ENDS | frozenset(",()-–—")

# The level of the word at an index, from the words around it, or 0 if it addresses nobody there.
Rule: TypeAlias = Callable[[list["Token"], int], float]

_TOKEN = re.compile(
    r"""
    (?P<unseen> </?(?:[abipu]|br|em|big|span|small|strong|li)\b/?>? | &\#?\w{1,10}; | \\[nrt] )
  | (?P<option> (?<![\w-]) --?[a-zA-Z][^\s,\\"]* )
  | (?P<code>
        (?: \w{1,16}:// | www\. | (?<![\w<])[.~]{0,2}/(?=\w) ) \S*[\w/]     # links and paths
      | [\w.+-]{1,64} [@=] \S*[\w"'>]                                     # addresses, settings
      | [\w-]{1,64} (?: \.[a-z0-9]+\b | \(\d?\) | /[\w.-]+/\S* | ::\w+ )+ # files, manual pages
      | [$%]?\{[^{}]{0,64}\} | [$@\#]\w+ | <[\w-]+> | \[[\w-]+\]          # {x}, $HOME, <dir>
      | %(?:\d+\$|\(\w+\))?[-+\#0]*\d*(?:\.\d+)?[hlz]{0,2}\w              # printf
      | \d\w*
    )
  | (?P<word>
        (?i: (?:jus|lors|puis|quoi)?qu | [cdjlmnst] ) ['’] (?=[_&~]?[^\W\d])  # an elision
      | [&~]?\w+ (?: [-‑&~]\w+ | ['’]\w+ )*
    )
  | (?P<mark> \S )
    """,
    re.VERBOSE,
)
_MNEMONIC = re.compile("[_&~]")
_OPENERS = ENDS | QUOTES | frozenset("¿¡([{-–—*•>|")


class Token:
    """`text` is without its mnemonic, and `word` in lower case too. Places are in the chunk."""

    __slots__ = ("end", "rule", "start", "text", "word")

    def __init__(self, text: str, start: int = 0, end: int = 0) -> None:
        self.text, self.word, self.start, self.end = text, text.lower(), start, end
        self.rule: Rule | None = None


# A line has this at both ends, so that a rule can look so far without checking its index.
MARGIN = (Token(EDGE),) * 4


def split_chunk(chunk: str, rule_for: Callable[[str], Rule | None]) -> list[Token]:
    """The tokens of a run of characters between two spaces."""
    if chunk.isalpha():  # most are, and need no search
        token = Token(chunk, 0, len(chunk))
        token.rule = rule_for(token.word)
        return [token]
    tokens = []
    for match in _TOKEN.finditer(chunk):
        if match.lastgroup == "word":
            text = _MNEMONIC.sub("", match[0], 1).replace("’", "'").replace("‑", "-")
            tokens.append(token := Token(text or CODE, *match.span()))
            token.rule = rule_for(token.word)
        elif match.lastgroup != "unseen":
            text = {"option": OPTION, "code": CODE, "mark": match[0]}[match.lastgroup or ""]
            tokens.append(Token(text, *match.span()))
    return tokens


def always(level: float) -> Rule:
    return lambda line, at: level


def opens(line: list[Token], at: int) -> bool:
    """Whether a sentence may begin here, so that a capital says nothing."""
    return line[at - 1].word in _OPENERS


def heads_sentence(line: list[Token], at: int) -> bool:
    """Whether one does begin here. The rest of a wrapped line, or an option's help, is none."""
    return opens(line, at) and line[at].text[0].isupper() and not describes_option(line)


def describes_option(line: list[Token]) -> bool:
    """In `-q  print nothing`, it is the program that is told what to do."""
    return line[len(MARGIN)].word == OPTION


def is_name(line: list[Token], at: int) -> bool:
    return line[at].text.istitle() and not opens(line, at)


def skip_back(line: list[Token], at: int, words: Collection[str]) -> int:
    """The first index of the few such words that stand straight before `at`."""
    start = at
    while line[start - 1].word in words and at - start < 4:
        start -= 1
    return start


def rest_of_sentence(line: list[Token], at: int) -> list[str]:
    """The words after `at`, and the mark that ends them if it is near."""
    words = []
    for token in line[at + 1 : at + 25]:
        words.append(token.word)
        if token.word in ENDS:
            break
    return words
