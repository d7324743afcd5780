"""Lossless byte-pair encoding on sentencepiece."""

import io
import random
import re
from collections.abc import Iterable
from pathlib import Path

import sentencepiece

from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import cores, interruptible
from fsmt_tools.streams import replacing
from fsmt_tools.text.memo import Memo
from fsmt_tools.text.records import looks_segmented
from fsmt_tools.text.tags import FORMAL, INFORMAL, split_tag
from fsmt_tools.untrusted import check_folder

PAD, UNKNOWN, START, END = range(4)
# Private-use characters that stand in for links and placeholders while a line is translated.
SLOTS = "".join(map(chr, range(0xE000, 0xE008)))
FOLDER_FILE = "subwords.model"

_MOST_TEXTS = 2_000_000
# Kept out of the pieces and so spelt in bytes: other programs end lines at them, or drop them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff▁▅]")
_LONG_WORD = re.compile(r"\S{256}")


class Subwords:
    """Text to pieces and back. No piece spans a space, so each word is segmented only once."""

    languages: tuple[str, ...] = ()  # those of the Moses steps that come first, if any do

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor()
        self._processor.load_from_serialized_proto(model)
        self.pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))
        self.ids = {piece: number for number, piece in enumerate(self.pieces)}
        self._space_mark = [self.ids[f"<0x{byte:02X}>"] for byte in "▁".encode()]
        self._word_ids = Memo(self._encode_word)
        self._word_pieces = Memo(
            lambda word: " ".join(map(self.pieces.__getitem__, self._encode_word(word)))
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.pieces == other.pieces

    @classmethod
    def learn(cls, texts: Iterable[str], size: int) -> "Subwords":
        """Learn up to `size` pieces; a small corpus gives fewer."""
        sample = _sample(split_tag(text)[1] for text in texts if text.strip())
        if not sample:
            raise FsmtError("no text to learn pieces from", "check the input")
        return cls(interruptible(lambda: cls._train(sample, size)))

    @staticmethod
    def _train(sample: list[str], size: int) -> bytes:
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                # The trainer aborts on a word of 65,536 characters, which unspaced text can be.
                sentence_iterator=(_LONG_WORD.sub(r"\g<0> ", _UNSAFE.sub(" ", t)) for t in sample),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                byte_fallback=True,
                character_coverage=0.99999,
                max_sentence_length=1 << 30,
                pad_id=PAD,
                unk_id=UNKNOWN,
                bos_id=START,
                eos_id=END,
                # Control symbols are never matched in text, so a tag in mid-line stays text.
                control_symbols=[FORMAL, INFORMAL],
                user_defined_symbols=list(SLOTS),
                num_threads=cores(),
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
            remedy = f"ask for at least {needed[1]}" if needed else "ask for more"
            cause = f"{size} pieces cannot hold the 256 bytes and this text's characters"
            raise FsmtError(cause, remedy) from error
        return model.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Subwords":
        """Open a subword model, or the one in a model folder."""
        file = path
        if path.is_dir():
            check_folder(path)
            file = path / FOLDER_FILE
        try:
            subwords = cls(file.read_bytes())
            if subwords.pieces[END + 1 :][: 2 + len(SLOTS)] == [FORMAL, INFORMAL, *SLOTS]:
                return subwords
        except (RuntimeError, ValueError, KeyError):
            pass
        raise FsmtError("damaged, or not made by fsmt-bpe", "make one with fsmt-bpe learn", file)

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(self.model)

    def store(self, folder: Path) -> dict[str, object]:
        """Write it into a model's folder, and return what the manifest must say of it."""
        self.save(folder / FOLDER_FILE)
        return {}

    def encode(self, text: str, tag: str = "") -> list[int]:
        ids = [self.ids[tag]] if tag else []
        for word in text.split(" ") if text else ():
            ids += self._word_ids[word]
        return ids

    def encode_target(self, text: str) -> list[int]:
        return self.encode(text)

    def decode(self, ids: list[int]) -> str:
        return self._processor.decode(ids)

    def split(self, field: str) -> str:
        """The field as space-separated pieces, after its tag if it has one."""
        tag, text = split_tag(field)
        if not text:
            return field
        pieces = " ".join(map(self._word_pieces.__getitem__, text.split(" ")))
        return f"{tag} {pieces}" if tag else pieces

    def split_record(self, record: str) -> str:
        return "\t".join(map(self.split, record.split("\t")))

    def join(self, field: str) -> str:
        """Undo `split`."""
        text = split_tag(field)[1]
        if "<0x" in text:
            joined = self._processor.decode_pieces(text.split(" "))
            # Another program's model can spell these two in bytes, and they would break the record.
            joined = joined.replace("\n", " ").replace("\t", " ")
        else:
            joined = text.replace(" ", "").replace("▁", " ").removeprefix(" ")
        return field[: len(field) - len(text)] + joined

    def is_split(self, text: str) -> bool:
        """Whether `split` wrote this, as opposed to a text that merely starts with `▁`."""
        return " " in text and looks_segmented(text) and self.split(self.join(text)) == text

    def unwritable(self) -> list[int]:
        """The ids that a translation may not contain, whatever its source."""
        controls = [f"<0x{byte:02X}>" for byte in (*range(0x20), 0x7F)]
        return [PAD, UNKNOWN, START, *(self.ids[piece] for piece in (FORMAL, INFORMAL, *controls))]

    def _encode_word(self, word: str) -> list[int]:
        if not word:
            return [self.ids["▁"]]
        if "▁" not in word:
            return self._processor.encode(word)
        # sentencepiece takes its own space mark for a space. No word holds a newline, so one
        # stands in for the mark until it can be spelt in bytes.
        newline = self.ids["<0x0A>"]
        ids = self._processor.encode(word.replace("▁", "\n"))
        return [part for id_ in ids for part in (self._space_mark if id_ == newline else [id_])]


def _sample(texts: Iterable[str]) -> list[str]:
    """A seeded reservoir, which bounds memory on any corpus."""
    choose = random.Random(0).randrange
    sample: list[str] = []
    for seen, text in enumerate(texts):
        if seen < _MOST_TEXTS:
            sample.append(text)
        elif (place := choose(seen + 1)) < _MOST_TEXTS:
            sample[place] = text
    return sample
