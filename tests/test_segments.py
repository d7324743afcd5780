import string
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsmt_tools.nmt.model import Model
from fsmt_tools.text.alphabet import Alphabet
from fsmt_tools.text.segments import Segment, Segmenter
from fsmt_tools.text.sentences import split_sentences
from fsmt_tools.text.spans import find_spans, mask_pair
from fsmt_tools.text.subwords import SLOTS

SPANS = [
    *(
        "{name}",
        "{{x}}",
        "${HOME}",
        "%s",
        "%1$s",
        "%(n)d",
        "%.2f",
        "\\n",
        "&amp;",
        ":-)",
        "<",
        "👍",
    ),
    *("https://x.org/a?b=1", "https://x.org/A_(b)", "me@x.org", "<b>", '<a href="x">', "<I>"),
]
segment = Segmenter(
    Alphabet(string.printable + "éà", Model.risky), lambda text: len(text.split()), 32, split=True
)


def through(line, translate):
    parts = segment(line)
    return "".join(p if isinstance(p, str) else p.restore(translate(p.masked.text)) for p in parts)


def sources(line):
    return [part.masked.text for part in segment(line) if isinstance(part, Segment)]


@pytest.mark.parametrize(
    "marked",
    [
        "Hi.| Can you come?| I am late.| Thanks.",
        "M. Dupont et le Dr. Who sont là.| J. K. Rowling aussi.",
        "« Tu viens ? »| Non !| - Bon.",
        '"Quoi ?" dit-il.',
        "It costs 3.50, e.g. today.| See No. 5.| I said no.| Fine.",
        "Am 3. Mai 2020.| Dann... vielleicht",
        "ok.| see you?| yes",
        "1. I am 25.| You are 30.",
        "好。|谢谢！",
    ],
)
def test_sentence_boundaries(marked):
    parts = split_sentences(marked.replace("|", ""))
    assert parts[::2] == [sentence.strip() for sentence in marked.split("|")]


@pytest.mark.parametrize("span", SPANS)
def test_spans_are_found_whole(span):
    line = f"voir (ici {span}, et) là"
    assert [line[start:end] for start, end in find_spans(line)] == [span]


@pytest.mark.parametrize("line", ["50 % de plus, 100% sûr", "Note : l'an (2020) à 10:30 ; oui"])
def test_ordinary_text_has_no_spans(line):
    assert not find_spans(line)


WORDS = st.sampled_from([*SPANS, "le", "vélo", "Fin.", "Quoi?", "győri", "\ue001", "12", "-"])
LINES = st.lists(st.tuples(WORDS, st.sampled_from([" ", " ", "\t", ", "])), max_size=60).map(
    lambda parts: "".join(word + gap for word, gap in parts)
)


@given(LINES)
def test_copying_each_segment_gives_the_line_back(line):
    assert through(line, lambda text: text) == line
    assert all(len(text.split()) <= 32 and "\t" not in text for text in sources(line))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\n")))
def test_no_character_is_lost(line):
    def letters(text):
        return "".join(unicodedata.normalize("NFC", text).upper().split())

    plain = line.translate(dict.fromkeys(map(ord, "’‘“”„«»…–—")))
    assert letters(through(plain, lambda text: text)) == letters(plain)


@given(LINES, st.text(SLOTS + "ab "))
def test_each_span_comes_through_once_whatever_the_model_writes(line, nonsense):
    output = through(line, lambda _: nonsense)
    for span in [*SPANS, "győri", *SLOTS]:
        assert output.count(span) == line.count(span)


def test_a_link_is_not_run_into_a_word():
    assert (
        through("voir https://x.org ici", lambda _: f"see{SLOTS[0]}now") == "see https://x.org now"
    )


def test_a_dropped_span_goes_back_inside_its_sentence():
    assert through("je suis {name}!!", lambda _: "I am!") == "I am {name}!!"


def test_markup_keeps_touching_its_text():
    spaced = f"click {SLOTS[0]} here {SLOTS[1]} now"
    assert through("voir <b>ici</b> vite", lambda _: spaced) == "click <b>here</b> now"


def test_what_a_model_is_given():
    assert sources("en 2020, 12 fois 18,10") == [f"en {SLOTS[0]}, 12 fois {SLOTS[1]}"]
    assert sources("  <b>Salut {x} !</b> Bien.\\nOui 👍 ") == [
        f"Salut {SLOTS[0]} !",
        "Bien.",
        "Oui",
    ]
    assert sources("l’an\xa0? 12. - …") == ["l'an ?"]
    assert sources("OMG NOOOO WAY!!!!!!") == ["Omg noooo way!"]
    assert through("OMG NOOOO WAY!!!!!!", lambda _: "Oh no.") == "OH NO!!!!!!"
    assert sources("a" * 500) == []


def test_a_sentence_is_never_translated_as_nothing():
    assert through(" le vélo ", lambda _: "  ") == " le vélo "


def test_training_pairs_get_matching_slots():
    source, target = mask_pair("Salut {a}, voici %s.", "Here is %s, {a}.")
    slots = [character for character in source if character in SLOTS]
    assert len(slots) == 2 and target == f"Here is {slots[1]}, {slots[0]}."
    masked = [mask_pair(f"Tom a {n} ans", f"Tom is {n}")[1] for n in range(10, 90)]
    assert 0 < sum(text[0] in SLOTS for text in masked) < 25
