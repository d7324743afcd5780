"""What speed.py times: a script for each command and verb, and those of its peers.

`inputs.Inputs` explains the names that start with @.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from inputs import LMPLZ, SMALL_NETWORK


@dataclass(frozen=True)
class Job:
    name: str  # starts with the command and its verb
    usual: int  # lines of input, or 0 if it reads none
    script: str
    peers: Mapping[str, str] = field(default_factory=dict)
    least: int = 1  # for jobs that cannot learn from one line


def _python(program: str) -> str:
    return f"python -c {shlex.quote(program)}"


def _for_both_styles(script: str) -> str:
    """Side by side."""
    formal, informal = (script.replace("STYLE", style) for style in ("formal", "informal"))
    return f"{{ {formal}; }} & {informal}; wait $!"


def _in_halves(filter_: str, file: str) -> str:
    """For programs of one thread: each half of the file on a core."""
    return (
        f"split -n l/2 {file} half; {filter_} < halfaa > aa & {filter_} < halfab > ab; wait $!;"
        " cat aa ab"
    )


_ENCODE = """
import sys, sentencepiece
model = sentencepiece.SentencePieceProcessor(sys.argv[1])
while lines := sys.stdin.readlines(1 << 22):
    pieces = model.encode([line[:-1] for line in lines], out_type=str, num_threads=-1)
    sys.stdout.writelines(" ".join(line) + "\\n" for line in pieces)
"""
_TRAIN_PIECES = """
import sys, sentencepiece
sentencepiece.SentencePieceTrainer.train(
    input=sys.argv[1], model_prefix="made", model_type="bpe", vocab_size=32000,
    hard_vocab_limit=False, byte_fallback=True, minloglevel=2
)
"""
# The package opus-fast-mosestokenizer, which is Moses's own C++ tokeniser.
_FAST_MOSES = _python("""
import sys, mosestokenizer
tokenize = mosestokenizer.MosesTokenizer("en").tokenize
sys.stdout.writelines(" ".join(tokenize(line[:-1])) + "\\n" for line in sys.stdin)
""")
_PERL = "tokenizer.perl -q -l en -no-escape"
_TOKENISERS = {
    "sacremoses": "sacremoses -q -l en tokenize",
    "Moses in Perl": _PERL,
    "Moses in C++": _FAST_MOSES,
}
_BUILD = f"{LMPLZ} | build_binary /dev/stdin STYLE.bin"
_ENDS = (
    "LC_ALL=C sort -n -S 20% > sorted; head -n $((@n / 16 + 1)) sorted | sed 's/^[^\t]*./<F> /';"
    " tail -n $((@n / 16 + 1)) sorted | sed 's/^[^\t]*./<I> /'"
)


def _label(tokeniser: str) -> str:
    return "; ".join(
        [
            _for_both_styles(f"{tokeniser} < @STYLE_sample | {_BUILD}"),
            f"cut -f2 @pairs > targets; {_in_halves(tokeniser, 'targets')} > tokens",
            _for_both_styles("query -v sentence STYLE.bin < tokens | cut -d' ' -f2 > STYLE.scores"),
            "paste formal.scores informal.scores tokens"
            """ | awk '{printf "%f\\n", ($2 - $1) / (NF - 1)}' | paste - @pairs | """ + _ENDS,
        ]
    )


_CLEAN = """awk -F'\t' '{s = split($1, x, " "); t = split($2, x, " ")}
s && t && s <= 100 && t <= 100 && s <= 9 * t && t <= 9 * s && !seen[$0]++'"""
_SACREMOSES = "sacremoses -q -l en"

JOBS = [
    Job(
        "ced",
        100_000,
        "fsmt-ced -m @ced:0 @text",
        # KenLM gets its text tokenised for nothing.
        {"query, twice at once": _for_both_styles("query -v sentence @STYLE_lm:0 < @text_words")},
    ),
    Job(
        "ced learn",
        30_000,
        "fsmt-ced learn --formal @formal --informal @informal -o made",
        {"lmplz, twice at once": _for_both_styles(f"< @STYLE_words {_BUILD}")},
    ),
    Job("ced export", 5000, "fsmt-ced export formal -m @ced"),
    Job(
        "label-bitext",
        30_000,
        "fsmt-label-bitext @formal_sample @informal_sample $((@n / 16 + 1)) < @pairs",
        {f"{name}, KenLM, sort": _label(tokeniser) for name, tokeniser in _TOKENISERS.items()},
    ),
    Job(
        "tag --formality",
        100_000,
        "fsmt-tag --formality formal @pairs",
        {"sed": "sed 's/^/<F> /' @pairs"},
    ),
    Job(
        "tag --top",
        100_000,
        "fsmt-tag --top $((@n / 16 + 1)) --by ced @scored",
        {"sort": f"< @scored {_ENDS}"},
    ),
    Job("clean", 100_000, "fsmt-clean @pairs", {"awk, exact repeats only": f"{_CLEAN} @pairs"}),
    Job("mix", 100_000, "fsmt-mix --scheme random --transfer @rewrites @pairs", least=2),
    Job(
        "bpe",
        100_000,
        "fsmt-bpe -m @bpe:0 @text",
        {"sentencepiece": f"{_python(_ENCODE)} @bpe:0 < @text"},
    ),
    Job(
        "bpe --undo",
        100_000,
        "fsmt-bpe -m @bpe:0 --undo @pieces",
        {"tr and sed": "tr -d ' ' < @pieces | LC_ALL=C sed 's/▁/ /g; s/^ //'"},
    ),
    Job(
        "bpe learn",
        30_000,
        "fsmt-bpe learn -o made @text",
        {"sentencepiece": f"{_python(_TRAIN_PIECES)} @text"},
    ),
    Job(
        "bleu",
        10_000,
        "fsmt-bleu @text < @shortened",
        {"sacrebleu": "sacrebleu @text < @shortened"},
    ),
    Job(
        "prep",
        10_000,
        "fsmt-prep -l en @text",
        {
            "sacremoses": _in_halves(f"{_SACREMOSES} normalize tokenize", "@text"),
            "Moses in Perl": _in_halves(f"(normalize-punctuation.perl -l en | {_PERL})", "@text"),
        },
    ),
    Job(
        "prep -m",
        10_000,
        "fsmt-prep -l en -m @cases:10000 @text",
        {
            "sacremoses": _in_halves(
                f"{_SACREMOSES} normalize tokenize truecase -m @moses_cases:10000", "@text"
            )
        },
    ),
    Job(
        "prep --undo",
        10_000,
        "fsmt-prep -l en --undo @tokenized",
        {"sacremoses": _in_halves(f"{_SACREMOSES} detokenize", "@tokenized")},
    ),
    Job(
        "prep learn",
        10_000,
        "fsmt-prep learn -l en -o made @text",
        {"sacremoses": f"{_SACREMOSES} normalize tokenize train-truecase -m made < @text"},
    ),
    Job(
        "formality-score",
        10_000,
        "fsmt-formality-score @text",
        {"a scikit-learn ridge": "python @here/ridge.py @ridge:0 < @text"},
    ),
    Job("formality-score -l fr", 10_000, "fsmt-formality-score -l fr @source"),
    Job("formality-score --nbest", 10_000, "fsmt-formality-score --nbest @nbest"),
    Job(
        "formality-score learn",
        3000,
        "fsmt-formality-score learn -o made @ratings",
        {"a scikit-learn ridge": "python @here/ridge.py fit @ratings made"},
        least=20,
    ),
    Job("formality-score eval", 10_000, "fsmt-formality-score eval @ratings", least=20),
    Job("contrast", 10_000, "fsmt-contrast @outputs"),
    Job("lexicon", 30_000, "fsmt-lexicon @formal @informal", least=3000),
    Job("rerank", 30_000, "fsmt-rerank --level 0.4 --weights @weights:10000 @nbest"),
    Job("rerank learn", 30_000, "fsmt-rerank learn --ref @references @nbest", least=2000),
    Job(
        "rerank calibrate",
        10_000,
        "fsmt-rerank calibrate --formal @formal --informal @informal",
        least=20,
    ),
    # benchmarks/nmt.py has the peers of these two, at the paper's size.
    Job(
        "train",
        1000,
        f"fsmt-train @pairs --dev @pairs:100 --bpe @subwords:10000 {SMALL_NETWORK}"
        " --max-updates $((@n / 64 + 1)) -o made",
    ),
    Job("decode", 300, "fsmt-decode -m @translator:10000 @source"),
]

# These need a plugin, or fetch a model of a few hundred megabytes.
OPTIONAL = [
    Job("judge make", 300, "fsmt-judge make --sample @n -o made @outputs"),
    Job("judge report", 300, "fsmt-judge report @study @answers/*"),
    Job("train export", 0, "fsmt-train export -m google-t5/t5-small -o made"),
    Job("neural similarity", 100, "fsmt-neural similarity @pairs"),
    Job(
        "neural learn",
        100,
        "fsmt-neural learn --base sentence-transformers/all-MiniLM-L6-v2 --epochs 1"
        " -o made @ratings",
        least=20,
    ),
]
