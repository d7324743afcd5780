"""The tokenisers of pretrained models, with ids that follow this toolbox's conventions."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fsmt_tools.errors import FsmtError
from fsmt_tools.text.subwords import END, PAD, SLOTS, UNKNOWN
from fsmt_tools.text.tags import FORMAL, INFORMAL

FILES = (
    *("tokenizer.json", "spiece.model", "source.spm", "target.spm", "vocab.json", "merges.txt"),
    *("tokenizer_config.json", "special_tokens_map.json"),
)
# Pretrained models have no pieces for slots, but copy words like these, taking them for names.
_STAND_IN = re.compile(r"X([1-8])")
# Text that looks like one of those, and numbers too long to be copied reliably.
RISKY = re.compile(r"(?<!\w)\w*?X[1-8]\w*|(?<!\w)\d{7,}(?!\w)")
_STAND_INS = {ord(slot): f"X{number}" for number, slot in enumerate(SLOTS, 1)}
_SPECIAL = re.compile(r"</?s>|<(?:pad|unk|mask|extra_id_\d+)>|>>\w+<<|")
_LANGUAGE = re.compile(r">>\w+<<")


class _Backend(NamedTuple):
    ids: dict[str, int]
    source: Callable[[str], list[int]]  # without the end
    target: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]
    readable: list[str] | None  # the pieces that a source can have; None if any text is read
    written: list[int] | None = None  # the ids that its targets had, if that was not all


class Tokeniser:
    """Ids are the model's own, but that padding, unknown and end trade places to get ours."""

    def __init__(self, folder: Path, size: int, settings: dict[str, Any]) -> None:
        self.prefix = ""  # put before every source
        self._backend = backend = _open(folder, settings["model_type"])
        for piece, id_ in backend.ids.items():
            # Some networks leave out the masks of their pretraining, which no text is read as.
            masks = piece.startswith(("<mask>", "<extra_id_"))
            if not masks and (type(id_) is not int or not 0 <= id_ < size):
                raise ValueError(f"the network has no row for the piece {piece[:40]}")
        end = settings["eos_token_id"]
        specials = {
            PAD: settings["pad_token_id"],
            UNKNOWN: backend.ids["<unk>"],
            END: end[0] if isinstance(end, list) else end,
        }
        self.rows = list(range(size))  # the model's id for each of ours
        for ours, theirs in specials.items():
            place = self.rows.index(theirs)
            self.rows[ours], self.rows[place] = theirs, self.rows[ours]
        self._ours = {theirs: ours for ours, theirs in enumerate(self.rows) if ours != theirs}
        by_id = {number: piece for piece, number in backend.ids.items()}
        self.pieces = [by_id.get(row, "") for row in self.rows]

        first = [settings["decoder_start_token_id"], settings.get("forced_bos_token_id")]
        self.start = tuple(self.ours([id_ for id_ in first if id_ is not None]))
        # BART opens every text with `<s>`, which its decoder is either given or left to write.
        self._opening = [backend.ids["<s>"]] if settings["model_type"] == "bart" else []
        self._writes_opening = len(self.start) == 1
        words = [word[0] for word in settings.get("bad_words_ids") or [] if len(word) == 1]
        self._banned = self.ours(words + (settings.get("suppress_tokens") or []))

    def __eq__(self, other: object) -> bool:
        own = self.pieces, self.prefix
        return isinstance(other, Tokeniser) and own == (other.pieces, other.prefix)

    def set_prefix(self, prefix: str | None, model: Path | str) -> None:
        """None keeps the present one. A model of several target languages must be told which."""
        if prefix is not None:
            self.prefix = prefix + " " * bool(prefix and not prefix.endswith(" "))
        languages = sorted(filter(_LANGUAGE.fullmatch, self.pieces))
        if len(languages) > 1 and self.prefix.partition(" ")[0] not in languages:
            remedy = f"choose one with --prefix: {' '.join(languages[:30])}"
            raise FsmtError("the model writes several languages", remedy, model)

    def ours(self, ids: list[int]) -> list[int]:
        return [self._ours.get(id_, id_) for id_ in ids]

    def encode(self, text: str, tag: str = "") -> list[int]:
        """A tag, which only training passes, becomes an id past the end of the vocabulary."""
        ids = self.ours(self._opening + self._backend.source(self.prefix + _spell(text)))
        return [len(self.rows) + (FORMAL, INFORMAL).index(tag), *ids] if tag else ids

    def encode_target(self, text: str) -> list[int]:
        return self.ours(self._opening * self._writes_opening + self._backend.target(_spell(text)))

    def decode(self, ids: list[int]) -> str:
        text = self._backend.decode([self.rows[id_] for id_ in ids])
        # Byte-level pieces can spell a newline or a tab, which would break the record.
        text = re.sub(r"[\x00-\x1f\x7f]+", " ", text)
        return _STAND_IN.sub(lambda match: SLOTS[int(match[1]) - 1], text)

    def unwritable(self) -> list[int]:
        allowed = {END, *self.ours(self._opening * self._writes_opening)}
        specials = (id_ for id_, piece in enumerate(self.pieces) if _SPECIAL.fullmatch(piece))
        return sorted({PAD, UNKNOWN, *specials, *self._banned} - allowed)

    def target_pieces(self) -> list[int] | None:
        """Those of the target language, in a model that has pieces for each language."""
        return self._backend.written and self.ours(self._backend.written)

    @cached_property
    def alphabet(self) -> str | None:
        """The characters that the model reads; None if it reads all."""
        pieces = self._backend.readable
        return pieces and "".join(p for p in pieces if len(p) == 1 and p != "▁") or None


def _spell(text: str) -> str:
    return text.translate(_STAND_INS)


def _open(folder: Path, kind: str) -> _Backend:
    if kind == "marian":
        return _marian(folder)
    import tokenizers

    if (folder / "tokenizer.json").exists():
        tokeniser = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    elif kind == "bart" and (folder / "merges.txt").exists():
        files = (str(folder / name) for name in ("vocab.json", "merges.txt"))
        tokeniser = tokenizers.Tokenizer.from_str(tokenizers.ByteLevelBPETokenizer(*files).to_str())
        tokeniser.add_special_tokens(["<s>"])
    elif (folder / "spiece.model").exists():
        model = _sentencepiece(folder / "spiece.model")
        ids = {model.id_to_piece(id_): id_ for id_ in range(len(model))}
        return _Backend(ids, model.encode, model.encode, model.decode, list(ids))
    else:
        raise FsmtError("the model has no tokeniser", "save its tokeniser beside it", folder)
    tokeniser.no_truncation()
    tokeniser.no_padding()
    tokeniser.encode_special_tokens = True  # a literal `</s>` is text

    def encode(text: str) -> list[int]:
        return tokeniser.encode(text, add_special_tokens=False).ids

    ids = tokeniser.get_vocab()
    return _Backend(ids, encode, encode, tokeniser.decode, None if kind == "bart" else list(ids))


def _marian(folder: Path) -> _Backend:
    """sentencepiece makes the pieces, but the ids are those of `vocab.json`."""
    ids: dict[str, int] = json.loads((folder / "vocab.json").read_bytes())
    pieces = {id_: piece for piece, id_ in ids.items()}
    source, target = (_sentencepiece(folder / f"{side}.spm") for side in ("source", "target"))

    def encoder(model: Any) -> Callable[[str], list[int]]:
        def encode(text: str) -> list[int]:
            language = [match[0]] if (match := _LANGUAGE.match(text)) else []
            parts = language + model.encode(text[len("".join(language)) :], out_type=str)
            return [ids.get(part, ids["<unk>"]) for part in parts]

        return encode

    def decode(numbers: list[int]) -> str:
        return "".join(map(pieces.__getitem__, numbers)).replace("▁", " ").strip()

    own = [*target.id_to_piece(list(range(len(target)))), "</s>"]
    written = [ids[piece] for piece in own if piece in ids]
    readable = [piece for piece in ids if len(piece) == 1 and source.normalize(piece)[-1:] == piece]
    return _Backend(ids, encoder(source), encoder(target), decode, readable, written)


def _sentencepiece(path: Path) -> Any:
    import sentencepiece

    processor = sentencepiece.SentencePieceProcessor()
    processor.load_from_serialized_proto(path.read_bytes())  # the constructor accepts an empty file
    return processor
