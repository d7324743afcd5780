"""Models by name, made ready to translate: what `fsmt-decode` and the Python interface share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.scorer import Scorer, load_scorer
from fsmt_tools.nmt.built_in import built_in
from fsmt_tools.nmt.model import load_model
from fsmt_tools.nmt.translator import Translation, Translator
from fsmt_tools.text.tags import BY_NAME, UNTAGGED

Name = str | Path

_CODES = {"English": "en", "French": "fr", "German": "de", "Romanian": "ro", "Spanish": "es"}


class Decoder:
    def __init__(
        self,
        model: Name | Sequence[Name] = (),
        languages: str | None = None,
        *,
        prefix: str | None = None,
        scorer: str | Scorer | None = None,
        strength: float = 1.0,
        device: str = "auto",
        precision: str = "auto",
        shortlist: bool | None = None,
        split: bool = True,
        two_pass: bool | None = None,
        batch_size: int | None = None,
        tell: Callable[[str], object] = bool,
        **search: Any,
    ) -> None:
        """The arguments are `fsmt-decode`'s options, and `search` are fields of `SearchSettings`.

        `tell` hears of a download before it starts.
        """
        if not (model or languages):
            raise ValueError("name a model, or the languages of a built-in one")
        source, _, self._target = (languages or "").lower().partition("-")
        names = [model] if isinstance(model, Name) else model
        self._models = [
            load_model(name, prefix, tell)
            for name in names or [built_in(f"{source}-{self._target}")]
        ]
        self._search = replace(self._models[0].search, **search)
        self._options: dict[str, Any] = {
            "device": device,
            "precision": precision,
            "shortlist": shortlist,
            "split": split,
            "batch_size": batch_size,
            "strength": strength,
            "rewriting": bool(source) and source == self._target,
            "two_pass": not model and self._target == "en" if two_pass is None else two_pass,
        }
        self._scorer, self._checked = scorer, False
        self._plain = Translator(self._models, self._search, **self._options)
        self._steered: tuple[Translator, Scorer] | None = None
        self.vocabulary, self.registers = self._plain.vocabulary, self._plain.registers
        if two_pass:
            self.registers.check(UNTAGGED)

    def translator(self, steered: bool) -> tuple[Translator, Scorer | None]:
        """The scorer is loaded only once a level is asked for, as most languages have none."""
        if not (steered and self._options["strength"]):
            return self._plain, None
        if not self._steered:
            scorer = self._scorer
            if scorer is None or isinstance(scorer, str):
                named = re.search(r"\bto (\w+)", getattr(self.vocabulary, "prefix", ""))
                scorer = load_scorer(scorer, self._target or named and _CODES.get(named[1]))
            if scorer.levels.formal <= scorer.levels.informal:
                cause = "the scorer's formal level is not above its informal one"
                raise FsmtError(cause, "choose another --scorer")
            translator = Translator(self._models, self._search, scorer=scorer, **self._options)
            translator.registers = self.registers  # which hold the prepared weights
            self._steered = translator, scorer
        return self._steered

    def tag(self, formality: str | None) -> str:
        """That of a register, which the models must have."""
        if not formality:
            return UNTAGGED
        if formality.lower() not in BY_NAME:
            raise ValueError(f"formality is {' or '.join(BY_NAME)}, not {formality!r}")
        self.registers.check(tag := BY_NAME[formality.lower()])
        return tag

    def nbest(
        self,
        lines: Sequence[str],
        formality: str | None = None,
        *,
        level: float | None = None,
        diverse: bool = False,
        advance: Callable[[float], object] = bool,
    ) -> list[list[Translation]]:
        """Each line's translations, best first: as many as the `nbest` that it was made with."""
        if isinstance(lines, str):
            raise TypeError("give a list of texts, not one text")
        if bool(formality) + (level is not None) + diverse > 1:
            raise ValueError("give only one of formality, level and diverse")
        if level is not None and not -1 <= level <= 1:
            raise ValueError(f"level is from -1 to 1, not {level}")
        translator, scorer = self.translator(level is not None or diverse)
        tag = self.tag(formality)
        found = translator.translate(lines, tag, advance, level=level, diverse=diverse)
        # The first lines decide, so that one odd line cannot stop a corpus.
        if scorer and found and not self._checked:
            _check_language([translations[0].text for translations in found], scorer)
            self._checked = True
        return found

    def translate(
        self, texts: Sequence[str], formality: str | None = None, *, level: float | None = None
    ) -> list[str]:
        """The best translation of each text, which may have several lines."""
        if isinstance(texts, str):
            raise TypeError("give a list of texts, not one text")
        parts = [text.split("\n") for text in texts]
        found = iter(self.nbest([line for part in parts for line in part], formality, level=level))
        return ["\n".join([next(found)[0].text for _ in part]) for part in parts]


def _check_language(translations: list[str], scorer: Scorer) -> None:
    try:
        check_language(translations, scorer.language)
    except FsmtError as error:
        cause = error.cause.replace("the text", "the translation")
        raise FsmtError(cause, "name the languages with -l, as in -l en-de") from None
