"""Moses's normalisation, tokenisation and truecasing, by sacremoses, around protected spans."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import sacremoses

from fsmt_tools.errors import FsmtError
from fsmt_tools.manifest import write_json
from fsmt_tools.text.memo import Memo
from fsmt_tools.text.spans import find_spans
from fsmt_tools.text.subwords import SLOTS
from fsmt_tools.text.tags import split_tag

_KIND, _FORMAT = "truecaser", 1
# Stands in for each protected span. It is a letter, so that the span is treated as a word and
# stays against what it touched, and it has no case, so that no step alters it.
_MARK = "\u01c2"
_SLOT = re.compile(f"[{SLOTS}]")
_SLOT_OR_MARK = re.compile(f"[{SLOTS}{_MARK}]")
_SLOT_EDGE = re.compile(f"(?<=[{SLOTS}])(?=[^ ])|(?<=[^ ])(?=[{SLOTS}])")
# Parts texts that are normalised in one call. No rule reaches past a "<", as one would past a LF.
_BETWEEN = "<\n"
# The tokeniser looks across a space only from punctuation. What lies between these gaps is mostly
# one word, and so is worth caching.
_PLAIN_GAP = re.compile(r" (?=\w)(?:(?<=\w )|(?<=[a-z], ))")
# Half of all new words, and no rule changes one.
_PLAIN_WORD = re.compile("[A-Za-z][a-z]*")


class _Shielded(NamedTuple):
    """A text without its tag, and with marks in place of its protected spans."""

    tag: str
    text: str
    contents: list[str]

    @classmethod
    def of(cls, tagged: str) -> "_Shielded":
        tag, text = split_tag(tagged)
        singles = [match.span() for match in _SLOT_OR_MARK.finditer(text)]
        found = find_spans(_SLOT.sub(" ", text) if singles else text)
        # Moses cannot break a span of one character, so those get its usual treatment.
        spans = [(start, end) for start, end in found if end - start > 1] + singles
        around, contents, done = [], [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                around.append(text[done:start])
                contents.append(text[start:end])
                done = end
        return cls(tag, _MARK.join([*around, text[done:]]), contents)

    def restore(self, text: str) -> str:
        if self.contents:
            contents = iter(self.contents)
            text = re.sub(_MARK, lambda _: next(contents), text)
        return f"{self.tag} {text}".rstrip(" ") if self.tag else text


class Truecaser:
    """The form that each word most often has where it does not start a sentence."""

    def __init__(self, forms: Iterable[str]) -> None:
        self.forms = sorted(forms)
        caser = sacremoses.MosesTruecaser()
        caser.model = {"best": {form.lower(): form for form in self.forms}, "known": {}}
        # sacremoses gives a word the same form wherever it stands, so once a word is enough.
        self._cased = Memo[str](lambda token: caser.truecase(token, return_str=True))

    @classmethod
    def learn(cls, counts: Counter[str]) -> "Truecaser":
        """From `Moses.count_forms`, summed over a corpus. Of tied forms, the first seen wins."""
        best: dict[str, str] = {}
        for form, _ in counts.most_common():
            best.setdefault(form.lower(), form)
        return cls(best.values())

    def apply(self, tokenized: str) -> str:
        return " ".join(map(self._cased.__getitem__, tokenized.split()))


def save_truecasers(path: Path, by_language: Mapping[str, Truecaser]) -> None:
    forms = {language: truecaser.forms for language, truecaser in by_language.items()}
    write_json(path, {"kind": _KIND, "format": _FORMAT, "forms": forms})


def load_truecasers(path: Path, languages: Iterable[str]) -> dict[str, Truecaser]:
    """Those of these languages, all of which the file must have."""
    data = path.read_bytes()
    try:
        stored = json.loads(data)
        if stored["kind"] != _KIND:
            raise ValueError
        if stored["format"] > _FORMAT:
            cause = f"model format {stored['format']} is newer than this program's {_FORMAT}"
            raise FsmtError(cause, "upgrade fsmt-tools", path)
        forms, truecasers = stored["forms"], {}
        for language in dict.fromkeys(languages):
            if language not in forms:
                cause = f"has no truecaser for {language}, only for {', '.join(forms)}"
                raise FsmtError(cause, f"learn one with -l {language}", path)
            truecasers[language] = Truecaser(forms[language])
    except (ValueError, LookupError, TypeError, AttributeError):
        remedy = "make one with fsmt-prep learn"
        raise FsmtError("not a truecaser, or a damaged one", remedy, path) from None
    return truecasers


class Moses:
    """The steps for one language, on texts without a LF.

    A leading tag and protected spans come through unchanged, and each slot as a token of its own.
    """

    def __init__(self, language: str, truecaser: Truecaser | None = None) -> None:
        self.language, self.truecaser = language, truecaser
        self._normalizer = sacremoses.MosesPunctNormalizer(language)
        self._detokenizer = sacremoses.MosesDetokenizer(language)
        self._detruecaser = sacremoses.MosesDetruecaser()
        tokenizer = sacremoses.MosesTokenizer(language)

        def tokenize(text: str) -> str:
            plain = _PLAIN_WORD.fullmatch(text)
            return text if plain else " ".join(tokenizer.tokenize(text, escape=False))

        self._tokens = Memo(tokenize)
        # Each call of these two builds a set of thousands of letters.
        tokenizer.islower = Memo(tokenizer.islower).__getitem__
        tokenizer.isanyalpha = Memo(tokenizer.isanyalpha).__getitem__

    def apply(self, text: str) -> str:
        """Normalised, tokenised and, with a truecaser, truecased. Nothing is escaped."""
        return self.apply_all([text])[0]

    def apply_all(self, texts: Sequence[str]) -> list[str]:
        """As `apply` on each, and faster."""
        shields = list(map(_Shielded.of, texts))
        results = []
        for shield, text in zip(shields, self._tokenize(shields), strict=True):
            text = shield.restore(self.truecaser.apply(text) if self.truecaser else text)
            results.append(_SLOT_EDGE.sub(" ", text) if shield.contents else text)
        return results

    def undo(self, text: str) -> str:
        """Detokenised and, with a truecaser, with a capital at the start of each sentence."""
        shield = _Shielded.of(text)
        tokens = self._detruecaser.detruecase(shield.text) if self.truecaser else [shield.text]
        return shield.restore(self._detokenizer.detokenize(tokens, unescape=False))

    def count_forms(self, texts: Sequence[str]) -> Counter[str]:
        """How often each word of these raw texts has each form, for `Truecaser.learn`."""
        return Counter(
            form
            for text in self._tokenize(list(map(_Shielded.of, texts)))
            for _, form, _ in self._learner.learn_truecase_weights(text.split())
            if _MARK not in form
        )

    @cached_property
    def _learner(self) -> Any:
        return sacremoses.MosesTruecaser()

    def _tokenize(self, shields: Sequence[_Shielded]) -> list[str]:
        # sacremoses would split a decomposed accent from its letter.
        texts = [unicodedata.normalize("NFC", shield.text) for shield in shields]
        normalized = self._normalizer.normalize(_BETWEEN.join([*texts, "<"])).split(_BETWEEN)
        tokens = self._tokens.__getitem__
        return [" ".join(map(tokens, _PLAIN_GAP.split(text.strip()))) for text in normalized[:-1]]
