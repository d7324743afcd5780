"""The lines that Moses, Marian, Sockeye and fairseq write, as entries of Moses's kind."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_MOSES_ID = re.compile(r"\s*(\d{1,18})\s*\|\|\|")
_FAIRSEQ_ID = re.compile(r"[SHD]-(\d{1,18})(?:\t|$)")
_FAIRSEQ_START = re.compile(r"[A-Z]-\d+\t|\| |Namespace\(|INFO:|\[?\d{4}-\d\d-\d\d .*fairseq")
_FEATURES = re.compile(r"\s*+(?:\S+[=:]\s|$)")
# What Marian puts between the text and the features: word scores, or hard or soft alignments.
_ANNOTATION = re.compile(r" WordScores=.*|(?:\s*+[\d.e]++[-,][\d.,e-]++)*+\s*")
_RUN_TOGETHER = "several hypotheses on one line, with no line feed between them"


class Malformed(ValueError):
    """What is wrong with a line. Whoever knows its place turns this into an `FsmtError`."""


class Entry(NamedTuple):
    """A hypothesis. Its parts keep their spaces, so that a line can be written back as it was."""

    text: str
    between: str  # further fields, each with the bars after it
    features: str
    score: str  # higher is better
    after: str  # further fields, each with the bars before it

    def line(self, source: int) -> str:
        return f"{source} |||{self.text}|||{self.between}{self.features}|||{self.score}{self.after}"


class Format(NamedTuple):
    shape: str  # of a line, for messages
    first_id: int
    identify: Callable[[str], int | None]  # a line's id, or None if it has nothing for us
    add: Callable[[list[Entry], str, str], None]  # takes the entries, a line and the line before
    last_line: str = ""  # how the line that completes a hypothesis starts
    in_order: bool = True
    one_line: bool = False  # whether a line holds a source's whole list


def own_line(source: int, text: str, log_probability: float, length: int, score: float) -> str:
    """As `fsmt-decode` writes a hypothesis."""
    features = f"NMT0= {log_probability:z.4f} WordPenalty0= {-length}"
    return f"{source} ||| {text.replace('|', '&#124;')} ||| {features} ||| {score:z.4f}"


def number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise Malformed(f'"{word.strip()[:40]}" is not a number')
    return value


def _moses_id(line: str) -> int:
    if found := _MOSES_ID.match(line):
        return int(found[1])
    raise Malformed("no id at the start of the line")


def moses_entry(line: str) -> Entry:
    fields = line.split("|||")
    if len(fields) < 4:
        raise Malformed(f"{len(fields)} fields where a hypothesis has 4")
    if len(fields) == 4:
        return Entry(fields[1], "", fields[2], fields[3], "")
    # Marian leaves bars in the text, and both tools add fields, so look for features and a score.
    for at in range(2, len(fields) - 1):
        if _FEATURES.match(fields[at]) and len(fields[at + 1].split()) == 1:
            break
    else:
        raise Malformed("no features followed by a score")
    label = fields[at].split()[:1]
    if label and sum(field.split()[:1] == label for field in fields[2:]) > 1:
        raise Malformed(_RUN_TOGETHER)
    end = at
    while end > 2 and _ANNOTATION.fullmatch(fields[end - 1]):
        end -= 1
    between, after = "|||".join([*fields[end:at], ""]), "|||".join(["", *fields[at + 2 :]])
    return Entry("|||".join(fields[1:end]), between, fields[at], fields[at + 1], after)


def _add_moses(entries: list[Entry], line: str, _previous: str) -> None:
    entries.append(moses_entry(line))


def _converted(text: str, feature: str, score: float) -> Entry:
    text = text.replace("|", "&#124;").replace("\n", " ")
    return Entry(f" {text} ", "", f" {feature}= {score!r} ", f" {score!r}", "")


def _sockeye_object(line: str) -> dict[str, Any]:
    try:
        # As floats, since an integer may be too large to become one later.
        content = json.loads(line, parse_int=float)
    except (ValueError, RecursionError):
        raise Malformed("not valid JSON") from None
    if not isinstance(content, dict):
        raise Malformed("not a JSON object")
    return content


def _sockeye_id(line: str) -> int:
    found = _sockeye_object(line).get("sentence_id")
    if isinstance(found, float) and found.is_integer() and 0 <= found < 1e18:
        return int(found)
    raise Malformed("no whole number under sentence_id")


def _add_sockeye(entries: list[Entry], line: str, _previous: str) -> None:
    content = _sockeye_object(line)
    texts, costs = content.get("translations"), content.get("scores")
    if not texts:
        texts, costs = [content.get("translation")], [content.get("score")]
    if not (isinstance(texts, list) and isinstance(costs, list) and len(texts) == len(costs)):
        raise Malformed("translations and scores do not pair up")
    for text, listed in zip(texts, costs, strict=True):
        # The scores of target factors follow the translation's own.
        cost = listed[0] if isinstance(listed, list) and listed else listed
        if not isinstance(text, str) or not isinstance(cost, float):
            raise Malformed("a translation or its score is missing")
        if re.search("[\ud800-\udfff]", text):
            raise Malformed("a translation holds half a surrogate pair")
        entries.append(_converted(text, "Sockeye0", 0 - cost))


def _fairseq_id(line: str) -> int | None:
    if found := _FAIRSEQ_ID.match(line):
        return int(found[1])
    if line.startswith(("H-", "D-")):
        raise Malformed("no id and tab at the start of the line")
    return None


def _add_fairseq(entries: list[Entry], line: str, previous: str) -> None:
    if "\r" in line and re.search(r"\r[A-Z]-\d+\t", line):
        raise Malformed(_RUN_TOGETHER)
    if line.startswith("S-"):
        return
    score, _, text = line.partition("\t")[2].partition("\t")
    if line.startswith("D-") and previous.startswith("H-"):
        entries.pop()  # the same hypothesis, before fairseq's own detokenisation
    entries.append(_converted(text, "Fairseq0", number(score) * math.log(2)))


MOSES = Format("id ||| text ||| Name= values ||| score", 0, _moses_id, _add_moses)
SOCKEYE = Format("Sockeye's --output-type json", 1, _sockeye_id, _add_sockeye, one_line=True)
FAIRSEQ = Format("H-id<TAB>score<TAB>text", 0, _fairseq_id, _add_fairseq, "D-", in_order=False)


def detect(line: str) -> Format | None:
    """The format of a file that starts with this line."""
    if _MOSES_ID.match(line):
        return MOSES
    if line.lstrip().startswith("{"):
        return SOCKEYE
    return FAIRSEQ if _FAIRSEQ_START.match(line) else None
