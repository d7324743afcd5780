"""Tiny random models, saved as Hugging Face folders."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedTokenizerFast

FORMAL = "regarding hereby kindly therefore sincerely furthermore".split()
INFORMAL = "lol gonna dude yeah wanna omg".split()
PLAIN = "the a we you it is will see report today café".split()
POSITIONS = 24


def save_model(folder, kind="bert", labels=("informal", "formal"), auto_class=None, **settings):
    words = ["<s>", "<pad>", "</s>", "<unk>", *FORMAL, *INFORMAL, *PLAIN]
    pieces = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {"eos_token": "</s>", "unk_token": "<unk>"}
    if kind == "gpt2":
        shape = {"bos_token_id": 2, "eos_token_id": 2}
    else:
        ends = [("<s>", 0), ("</s>", 2)]
        pieces.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
        special |= {"bos_token": "<s>", "pad_token": "<pad>"}
        shape = {"intermediate_size": 32, "pad_token_id": 1}
    PreTrainedTokenizerFast(tokenizer_object=pieces, **special).save_pretrained(folder)
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=POSITIONS,
        id2label=dict(enumerate(labels)),
        # Weights this large give different texts plainly different outputs.
        **{"initializer_range": 0.4, **shape, **settings},
    )
    torch.manual_seed(0)
    (auto_class or AutoModelForSequenceClassification).from_config(config).save_pretrained(folder)
    return str(folder)
