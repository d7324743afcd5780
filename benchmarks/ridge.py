"""The usual scorer, as a peer: `ridge.py fit RATINGS MODEL`, and `ridge.py MODEL < TEXT`."""

import pickle
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union

stored = Path(sys.argv[-1])

if sys.argv[2:]:
    rows = [line.split("\t") for line in Path(sys.argv[2]).read_text("utf-8").split("\n") if line]
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2)
    model = make_pipeline(make_union(words, letters), Ridge())
    model.fit([text for *_, text in rows], [float(rating) for *_, rating, _ in rows])
    stored.write_bytes(pickle.dumps(model))
else:
    from joblib import Parallel, delayed  # type: ignore[import-untyped]

    model, lines = pickle.loads(stored.read_bytes()), sys.stdin.readlines()
    blocks = [lines[start : start + 30_000] for start in range(0, len(lines), 30_000)]
    for scores in Parallel(-1 if blocks[1:] else 1)(map(delayed(model.predict), blocks)):
        sys.stdout.writelines(f"{score:.4f}\n" for score in scores)
