"""Write a toy corpus from a small grammar: `python toy_corpus.py FOLDER`.

Every French sentence has a formal and an informal English translation, and the bitext holds one
of the two at random, unlabelled, as a real one would.
"""

import itertools
import random
import sys
from pathlib import Path

# French, formal English, informal English.
OPENINGS = [
    ("Je ne veux pas", "I do not wish to", "I don't wanna"),
    ("Nous devons", "We are required to", "We gotta"),
    ("Je vais", "I am going to", "I'm gonna"),
    ("Il ne peut pas", "He is unable to", "He can't"),
    ("Elle voudrait", "She would like to", "She'd like to"),
    ("Ils ont essayé de", "They attempted to", "They tried to"),
    ("Merci de", "Kindly", "Just"),
]
VERBS = [
    ("voir", "examine", "check out"),
    ("réparer", "repair", "fix"),
    ("trouver", "locate", "find"),
    ("prendre", "obtain", "grab"),
    ("payer", "purchase", "buy"),
    ("garder", "retain", "keep"),
    ("jeter", "discard", "ditch"),
]
OBJECTS = [
    ("la voiture", "the vehicle", "the car"),
    ("le vélo", "the bicycle", "the bike"),
    ("le téléphone", "the telephone", "the phone"),
    ("la télévision", "the television", "the telly"),
    ("ces affaires", "these belongings", "this stuff"),
    ("le frigo", "the refrigerator", "the fridge"),
    ("les photos", "the photographs", "the pics"),
    ("le livre de Marie", "the book that belongs to Marie", "Marie's book"),
]
ENDINGS = [
    (".", ".", "."),
    (" demain.", " tomorrow.", " tomorrow."),
    (" tout de suite.", " immediately.", " right now."),
    (" bientôt.", " shortly.", " soon."),
    (" avec les enfants.", " with the children.", " with the kids."),
    (" pour mon père.", " for my father.", " for my dad."),
]


def main(folder: Path) -> None:
    chance = random.Random(1)
    triples = [
        ["{} {} {}{}".format(*parts) for parts in zip(*choice, strict=True)]
        for choice in itertools.product(OPENINGS, VERBS, OBJECTS, ENDINGS)
    ]
    chance.shuffle(triples)
    test, dev, samples, train = triples[:100], triples[100:200], triples[200:400], triples[400:]
    files = {
        "formal.en": [formal for _, formal, _ in samples],
        "informal.en": [informal for _, _, informal in samples],
        "pairs.tsv": [f"{french}\t{chance.choice(english)}" for french, *english in train],
        "dev.tsv": [f"{french}\t{chance.choice(english)}" for french, *english in dev],
        "test.fr": [french for french, _, _ in test],
        "test.formal.en": [formal for _, formal, _ in test],
        "test.informal.en": [informal for _, _, informal in test],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
