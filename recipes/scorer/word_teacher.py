"""Score texts by what pretrained embeddings know: `python word_teacher.py RATINGS < TEXTS`.

A ridge regression is fitted to the scorer's own features and pooled input embeddings together.
Only the embeddings' part is printed, for the last field of each line: it is what the ratings say
about words that they do not contain. The rest is learnt again when the student meets the ratings.
"""

import sys
from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open
from scipy import sparse
from scipy.sparse.linalg import lsqr
from tokenizers import Tokenizer

from fsmt_tools.formality.features import POOLING
from fsmt_tools.formality.regression import Design
from fsmt_tools.formality.tables import read_ratings
from fsmt_tools.streams import read_batches, writing
from fsmt_tools.text.records import choose_field

# The two models have the same pieces, under different numbers.
EMBEDDINGS = {
    "FacebookAI/roberta-base": "roberta.embeddings.word_embeddings.weight",
    "openai-community/gpt2": "wte.weight",
}
PENALTY, EMBEDDING_SCALE = 6.0, 1.6


def tokenizer_of(model: str) -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))


def embeddings(model: str, pieces: Sequence[str]) -> NDArray[np.float32]:
    with safe_open(hf_hub_download(model, "model.safetensors"), "np") as file:
        table = file.get_tensor(EMBEDDINGS[model])  # [pieces, size]
    table -= table.mean(0)
    table *= EMBEDDING_SCALE / np.linalg.norm(table, axis=1).mean()
    numbers = tokenizer_of(model).get_vocab()
    return table[[numbers[piece] for piece in pieces]]


def bags(tokenizer: Tokenizer, texts: Sequence[str]) -> sparse.csr_array:
    """[texts, pieces], pooled as the student pools words."""
    encoded = tokenizer.encode_batch_fast([f" {text}" for text in texts], add_special_tokens=False)
    rows = [sorted(set(encoding.ids)) for encoding in encoded]
    sizes = np.array([len(row) for row in rows])
    parts = np.repeat(sizes**-POOLING, sizes), np.concatenate(rows), np.append(0, sizes.cumsum())
    return sparse.csr_array(parts, (len(rows), tokenizer.get_vocab_size()))


def main(path: str) -> None:
    tokenizer = tokenizer_of("openai-community/gpt2")
    pieces = [str(tokenizer.id_to_token(n)) for n in range(tokenizer.get_vocab_size())]
    table = np.hstack([embeddings(model, pieces) for model in EMBEDDINGS])

    ratings = read_ratings([path])
    pooled = sparse.csr_array(bags(tokenizer, ratings.texts) @ table)
    both = sparse.hstack([pooled, Design(ratings.texts).matrix()], "csr")
    by_piece = table @ lsqr(both, ratings.values, damp=PENALTY**0.5)[0][: table.shape[1]]
    with writing("-") as write:
        for batch in read_batches(["-"]):
            if batch.lines:
                write([f"{s:.4f}" for s in bags(tokenizer, choose_field(batch, None)) @ by_piece])


if __name__ == "__main__":
    main(sys.argv[1])
