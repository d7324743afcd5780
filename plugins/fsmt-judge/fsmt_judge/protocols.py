"""What raters are asked, and the answers open to them, in each paper's protocol."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, NamedTuple

SLIDER_END = 100


class Option(NamedTuple):
    # What a rater types. A side has a letter, since "2" could also mean sentence 2. No code begins
    # another, or the column's heading, since spreadsheets complete a cell from those above it.
    code: str
    score: int
    label: str


@dataclass(frozen=True)
class Criterion:
    name: str
    instructions: str
    prompt: str
    options: tuple[Option, ...]  # a slider has its two ends
    level: Literal["nominal", "ordinal", "interval"]
    judgments: int  # for each question, in the paper
    captions: tuple[str, str] = ("A", "B")  # a text with no caption is not shown
    identical: int | None = None  # the score of a text against itself, where it is certain

    @property
    def slider(self) -> bool:
        return self.level == "interval"

    @property
    def symmetric(self) -> bool:
        """Swapping the two texts only changes the sign of the score."""
        return self.identical == 0

    @property
    def choices(self) -> str:
        if self.slider:
            return f"a whole number from 0 to {SLIDER_END}"
        *codes, last = (option.code for option in self.options)
        return f"{', '.join(codes)} or {last}"

    def side(self, score: int) -> int:
        """1, 0 or -1, as the score lies above, at or below the middle of the scale."""
        ends = self.options[0].score + self.options[-1].score
        return (2 * score > ends) - (2 * score < ends)

    def parse(self, answer: str) -> int | None:
        """The score of an answer as it was typed, or None if it is not one of the choices."""
        typed = " ".join(unicodedata.normalize("NFKC", answer).casefold().split()).strip("'.")
        # A spreadsheet's number format may add decimals, or a per cent sign.
        if number := re.fullmatch(r"\+?([0-9]{1,9})(?:[.,]0{1,2})?( ?%)?", typed):
            if self.slider:
                return int(number[1]) if int(number[1]) <= SLIDER_END else None
            typed = typed if number[2] else str(int(number[1]))
        for option in self.options:
            if typed in (option.code.casefold(), option.label.casefold()):
                return option.score
        return None


class Protocol(NamedTuple):
    criteria: dict[str, Criterion]  # in the order of asking
    sample: int
    gold: bool


def _comparison(name: str, quality: str, instructions: str) -> Criterion:
    options = (
        Option("A2", 2, f"A is much more {quality} than B"),
        Option("A1", 1, f"A is more {quality} than B"),
        Option("N", 0, "No difference or hard to say"),
        Option("B1", -1, f"B is more {quality} than A"),
        Option("B2", -2, f"B is much more {quality} than A"),
    )
    prompt = f"Which is more {quality}?"
    return Criterion(name, instructions, prompt, options, "ordinal", 3, identical=0)


def _slider(name: str, instructions: str, prompt: str, reference: str = "") -> Criterion:
    ends = Option("0", 0, "Not at all"), Option(str(SLIDER_END), SLIDER_END, "Completely")
    return Criterion(name, instructions, prompt, ends, "interval", 7, (reference, "Text"))


def _protocol(*criteria: Criterion, sample: int, gold: bool) -> Protocol:
    return Protocol({criterion.name: criterion for criterion in criteria}, sample, gold)


_FLUENT = "A sentence is fluent if it has a meaning, is coherent and is grammatically well formed."

PROTOCOLS = {
    "2018": _protocol(
        _comparison(
            "formality",
            "formal",
            "Compare the formality of the two sentences, regardless of fluency and meaning."
            " Use your own judgment of what is formal.",
        ),
        _comparison(
            "fluency",
            "fluent",
            f"Compare the fluency of the two sentences, regardless of style and meaning. {_FLUENT}",
        ),
        Criterion(
            "meaning",
            "Say how much of sentence A's meaning is preserved in sentence B, regardless of style.",
            "How much of A's meaning is in B?",
            (
                Option("3", 3, "Equivalent: the same key idea"),
                Option("2", 2, "Mostly equivalent: the same key idea, unimportant details differ"),
                Option("1", 1, "Roughly equivalent: some shared ideas, important details differ"),
                Option("0", 0, "Not equivalent: different ideas"),
            ),
            "ordinal",
            3,
            identical=3,
        ),
        sample=300,
        gold=True,
    ),
    "2017": _protocol(
        Criterion(
            "formality",
            "Choose the sentence that would be more appropriate in a formal setting, such as a job"
            " interview, than in a casual one, such as a chat with friends.",
            "Which suits a formal setting better?",
            (
                Option("A", 1, "A is more formal"),
                Option("N", 0, "Neither is more formal, or hard to say"),
                Option("B", -1, "B is more formal"),
            ),
            "nominal",
            15,
            identical=0,
        ),
        # Before adequacy, so that the references have not yet been seen.
        _slider("fluency", f"Rate the text, regardless of style. {_FLUENT}", "Is the text fluent?"),
        _slider(
            "adequacy",
            "Rate how well the text expresses the meaning of the reference, regardless of style.",
            "Does the text mean what the reference does?",
            reference="Reference",
        ),
        sample=42,
        gold=False,
    ),
}
