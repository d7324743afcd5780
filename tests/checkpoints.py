"""Hugging Face folders with random weights, built and saved by transformers."""

import io
import json
from pathlib import Path

import sentencepiece
import torch
import transformers

TINY = {"d_model": 32, "layers": 2, "heads": 4, "feed": 64}


def _pieces(path, texts, size, **ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*texts, "X1 X2 X3 X4 X5 X6 X7 X8"]),
        model_writer=model,
        vocab_size=size,
        model_type="bpe",
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return processor.id_to_piece(list(range(len(processor))))


def marian(folder, sources, targets, languages=(), size=0, pieces=200, sizes=TINY):
    """Laid out as Opus-MT's are: two sentencepiece models, and ids of a third order."""
    folder = Path(folder)
    folder.mkdir()
    found = _pieces(folder / "source.spm", sources, pieces)
    found += _pieces(folder / "target.spm", targets, pieces)
    words = ["</s>", "<unk>", *languages, *sorted(set(found) - {"<s>", "</s>", "<unk>"})]
    words += [f"▁unused{number}" for number in range(size - len(words) - 1)] + ["<pad>"]
    (folder / "vocab.json").write_text(json.dumps({word: id_ for id_, word in enumerate(words)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    transformers.MarianTokenizer(*files).save_pretrained(folder)
    pad = len(words) - 1
    both = {"layers": sizes["layers"], "attention_heads": sizes["heads"], "ffn_dim": sizes["feed"]}
    config = transformers.MarianConfig(
        vocab_size=len(words),
        d_model=sizes["d_model"],
        activation_function="swish",
        scale_embedding=True,
        max_position_embeddings=512,
        init_std=sizes["d_model"] ** -0.5,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in both.items()},
    )
    torch.manual_seed(0)
    network = transformers.MarianMTModel(config)
    with torch.no_grad():
        network.final_logits_bias.normal_(0, 0.1)
        for name, parameter in network.named_parameters():
            if name.endswith("bias"):
                parameter.normal_(0, 0.05)
    network.generation_config.update(num_beams=4, bad_words_ids=[[pad]], max_length=512)
    network.save_pretrained(folder)
    return folder


def t5(folder, texts, **settings):
    folder = Path(folder)
    folder.mkdir()
    found = _pieces(folder / "spiece.model", texts, 300, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    config = transformers.T5Config(
        vocab_size=len(found) + 4,
        d_model=48,
        d_kv=16,
        d_ff=96,
        num_layers=2,
        num_heads=4,
        decoder_start_token_id=0,
        **settings,
    )
    torch.manual_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder
