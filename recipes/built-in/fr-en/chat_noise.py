"""Turn standard English into what people type in forums and text messages."""

import random
import re
from collections.abc import Callable

from paraphrases import entries
from variants import CHAT, EDITS, change_word

# Undoing these would be a change of wording, which a normaliser does not make.
_REWORDINGS = {"mother", "father", "money", "children", "things", "honestly", "very", "hello"}
_REWORDINGS |= {"seriously", "literally", "but", "as fuck", "what the fuck", "the fuck", "fucking"}
_REWORDINGS |= {"bullshit", "one", "two", "three", "four", "five", "six", "ten", "i do not know"}
_PARTICLES = "lah leh lor la le wor ah liao mah".split()
_SOUNDS = [
    (r"ing$", "in"), (r"ing$", "g"), (r"ight", "ite"), (r"^th", "d"), (r"y$", "i"), (r"s$", "z"),
    (r"ck", "k"), (r"ph", "f"), (r"(.)\1", r"\1"), (r"e$", ""), (r"ed$", "d"), (r"er$", "a"),
    (r"^wh", "w"), (r"tion", "tn"), (r"ou", "u"), (r"ea", "ee"), (r"ie", "ei"), (r"ate$", "8"),
]  # fmt: skip
_TYPOS = [EDITS[name][1] for name in ("swap", "slip", "no vowels", "drawl")]
_TYPOS.append(change_word(lambda word, at: word[:at] + word[at] + word[at:]))


def spelling_table(name: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for entry in entries(name):
        standard, others = entry.split("=")
        table.setdefault(standard.lower(), []).extend(others.split("/"))
    return table


def respelling(table: dict[str, list[str]]) -> Callable[[str, random.Random, float], str]:
    phrases = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w'-])({phrases})\b(?!(?<!')['-])", re.I)
    return lambda text, chance, rate: pattern.sub(
        lambda m: chance.choice(table[m[0].lower()]) if chance.random() < rate else m[0], text
    )


_FORUM = {standard: forms for standard, forms in CHAT.items() if standard not in _REWORDINGS}
_TEXTING = _FORUM | spelling_table("chat")
_forum, _texting = respelling(_FORUM), respelling(_TEXTING)
# Where one of these occurs, a message teaches an abbreviation that cannot be guessed.
RARE_SPELLING = re.compile(
    rf"\b({'|'.join(re.escape(s) for s in _TEXTING if len(s) > 6 and 'ing' not in s[-3:])})\b", re.I
)


def _by_sound(text: str, chance: random.Random, rate: float) -> str:
    def respell(match: re.Match[str]) -> str:
        if chance.random() >= rate:
            return match[0]
        spellings = [new for rule in _SOUNDS if (new := re.sub(*rule, match[0])) != match[0]]
        return chance.choice(spellings or [match[0]])

    return re.sub(r"\b[a-z]{4,}\b(?!')", respell, text)


def _sentence(text: str, chance: random.Random, is_texting: bool, rate: float) -> str:
    if chance.random() < 0.4:
        text = re.sub(r"^I(?:'m| am) going to (?=be|go|get|have|take|try)", "gonna ", text)
    if chance.random() < (0.2 if is_texting else 0.05):
        subject = (
            r"^(I'm|I am|It's|It is|Are you|Do you|I) (?=going to|\w+ing\b|want|hope|think|so)"
        )
        text = re.sub(subject, "", text)
    if is_texting:
        # Text messages leave out small words, which a reader puts back.
        small = r" (the|a|am|are|is|to)(?= [a-z])"
        text = re.sub(small, lambda m: "" if chance.random() < 0.15 else m[0], text)
        text = _by_sound(_texting(text, chance, rate), chance, 0.07)
        if chance.random() < 0.1:
            text = f"{text[:-1]} {chance.choice(_PARTICLES)}{text[-1]}"
    else:
        text = RARE_SPELLING.sub(lambda m: _texting(m[0], chance, 0.5), text)
        text = _by_sound(_forum(text, chance, rate), chance, 0.02)
    return chance.choice(_TYPOS)(text, chance) if chance.random() < 0.18 else text


def message(sentences: list[str], chance: random.Random) -> str:
    """One writer's habits hold throughout a message."""
    is_texting = chance.random() < 0.5
    rate = chance.uniform(0.25, 0.8) if is_texting else chance.uniform(0.05, 0.5)
    joints = ["...", "... ", "..", ".. ", " ", ", ", "."] if is_texting else [" ", " ", " ", ", "]
    joint, small_starts = chance.choice(joints), chance.random() < 0.7
    text = ""
    for number, sentence in enumerate(sentences, 1):
        noisy = _sentence(sentence, chance, is_texting, rate)
        if small_starts or (number > 1 and joint in (" ", ", ", "... ", ".. ")):
            noisy = noisy[0].lower() + noisy[1:]
        body, mark = noisy[:-1], noisy[-1]
        if number < len(sentences):
            text += body + ("?" if mark == "?" and joint == "." else joint)
        elif mark == ".":
            text += body + chance.choice(["", "", "", ".", ".", "..." if is_texting else ""])
        else:
            text += body + chance.choice([mark, mark, mark, mark * 2, mark * 3, ""])
    for name, share in (("no apostrophes", 0.55), ("no commas", 0.6), ("small", 0.45)):
        if chance.random() < share:
            text = EDITS[name][1](text, chance)
    if chance.random() < 0.5:
        text = re.sub(r"\bI\b", "i", text)
    if chance.random() < 0.03:
        text = EDITS["emphasis"][1](text, chance)
    return text.upper() if chance.random() < 0.025 else text


def with_laughter(source: str, target: str, chance: random.Random) -> tuple[str, str]:
    """Laughter at either end is content, and stays; in the middle it is only a pause."""
    laugh = chance.choice("haha haha hahaha Haha hehe lol lol lol lmao LOL".split())
    written = "Hehe." if laugh == "hehe" else "Haha."
    if ", " in source and ", " in target and laugh.lower()[0] == "l":
        return source.replace(", ", f" {laugh}, ", 1), target
    if chance.random() < 0.35:
        return f"{laugh}{chance.choice([' ', ', ', '... '])}{source}", f"{written} {target}"
    return f"{source.rstrip('.?!')} {laugh}", f"{target} {written}"
