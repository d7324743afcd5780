import math
import random
import runpy
import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from shell import ROOT, lines_of, refusal, run, text, write

from fsmt_tools.errors import FsmtError
from fsmt_tools.formality.ced import CedModel
from fsmt_tools.formality.induction import corpus, methods, spaces, vectors
from fsmt_tools.formality.induction.seeds import Seeds
from fsmt_tools.formality.lexicon import Lexicon, read_lexicon
from fsmt_tools.formality.scorer import load_scorer
from fsmt_tools.formality.terms import terms
from fsmt_tools.streams import Batch, read_lines

FORMAL = "therefore moreover hereby thus purchase vehicle résidence inquire".split()
INFORMAL = "lol gonna dude yeah grab ride don't uh-oh".split()
NEUTRAL = "at the of a . and".split()
VECTORS = ["at 1 0", "thus 1 1", "lol 1 -1", "café 1 0.5"]


def documents(count=300, length=20):
    chance = random.Random(0)
    return [
        " ".join(chance.choices([*(FORMAL, INFORMAL)[n % 2], *NEUTRAL], k=length))
        for n in range(count)
    ]


def parse(lines):
    return {word: float(score) for word, score in (line.split("\t") for line in lines)}


def assert_sorts_the_styles(scores):
    assert min(scores[w] for w in FORMAL) > max(scores[w] for w in INFORMAL)
    assert (max(scores.values()), scores["at"], min(scores.values())) == (1, 0, -1)


def clouds(seed, dimensions):
    chance = np.random.default_rng(seed)
    words, formal, informal = (chance.normal(size=(n, dimensions)) for n in (30, 12, 17))
    return words, formal * chance.uniform(0.3, 2, dimensions) + 2, informal


@pytest.fixture
def command():
    write("f", *FORMAL[:4])
    write("i", *INFORMAL[:4])
    return "fsmt-lexicon --formal-seeds f --informal-seeds i"


@pytest.mark.parametrize("space", ["lsa", "word2vec"])
def test_every_method_places_words_that_are_not_seeds(command, space):
    write("corpus", *documents(3000))
    script = f"{command} --method simdiff --space {space}"
    done = run(f"{script} --save-vectors v.txt < corpus", PYTHONHASHSEED="1")
    assert_sorts_the_styles(parse(done.lines))
    assert done.err == ""
    assert run(f"{script} <(cat corpus)", PYTHONHASHSEED="2").out == done.out
    assert run(f"{command} --method simdiff --space v.txt").out == done.out
    saved = vectors.read_vectors("v.txt", 99)
    rows = [[saved.words.index(w) for w in words[:4]] for words in (FORMAL, INFORMAL)]
    for method in methods.METHODS:
        scores = methods.from_seeds(method, saved, *rows).anchored("at")
        assert_sorts_the_styles(dict(zip(saved.words, scores, strict=True)))


def test_lsa_is_the_svd_of_the_dense_matrix(monkeypatch):
    monkeypatch.setattr(spaces, "_BLOCK_CHARACTERS", 500)
    lines = [*documents(60), "rare", "alone " * 5]
    with corpus.stored([Batch(lines)], 2, 99) as stored:
        space, words = spaces.lsa(stored, 4, 0), list(stored.vocabulary)
    assert set(words) - set(space.words) == {"alone"} and not stored.file.parent.exists()
    counts = np.array([[line.split().count(word) for word in words] for line in lines])
    weighted = np.log1p(counts) * np.log((len(lines) + 1) / (counts > 0).sum(axis=0))
    _, values, rows = np.linalg.svd(vectors.unit_length(weighted))
    expected = (rows[:4].T * values[:4])[[words.index(word) for word in space.words]]
    np.testing.assert_allclose(
        1 - space.vectors @ space.vectors.T, cdist(expected, expected, "cosine"), atol=1e-5
    )


@pytest.mark.parametrize("seed", range(4))
def test_methods_match_their_definitions(seed):
    from sklearn.decomposition import PCA
    from sklearn.svm import SVC

    words, formal, informal = clouds(seed, 5)
    far = [cdist(words, seeds, "cosine").mean(axis=1) for seeds in (formal, informal)]
    np.testing.assert_allclose(methods.simdiff(words, formal, informal), far[1] - far[0])
    seeds = np.vstack([formal, informal])
    component = PCA(1).fit(seeds).transform(words)[:, 0]
    assert abs(np.corrcoef(methods.pca(words, formal, informal), component)[0, 1]) > 0.999999
    model = SVC(kernel="linear", class_weight="balanced").fit(seeds, [1] * 12 + [0] * 17)
    distances = model.decision_function(words) / np.linalg.norm(model.coef_)
    np.testing.assert_allclose(methods.svm(words, formal, informal), distances)


@pytest.mark.parametrize("seed", range(4))
def test_densifier_finds_the_best_of_all_directions(seed):
    _, formal, informal = clouds(seed, 2)

    def objective(direction):
        high, low = (seeds @ np.reshape(direction, (2, 1)) for seeds in (formal, informal))
        return cdist(high, low).mean() - np.append(pdist(high), pdist(low)).mean()

    best = max(objective([math.cos(a), math.sin(a)]) for a in np.linspace(0, math.pi, 1000))
    assert objective(methods.densifier(np.eye(2), formal, informal)) > best - 1e-4


@given(st.lists(st.integers(-50, 50), min_size=1))
def test_the_anchor_keeps_the_order_and_fills_the_range(others):
    raw = np.array([3, -51, 51, *others], float)
    scores = methods.RawScores(["at"], raw, 0).anchored("AT")
    assert scores[:3].tolist() == [0, -1, 1]
    assert (np.argsort(scores, stable=True) == np.argsort(raw, stable=True)).all()


def test_the_neutral_word(command):
    write("v", *VECTORS)
    assert parse(run(f"{command} --space v --neutral Café").lines)["café"] == 0
    assert "--neutral" in refusal(f"{command} --space v --neutral zu")
    # In a corpus of another language, "at" is a rare word and no anchor.
    write("v", *VECTORS[1:], *(f"w{n} 1 0" for n in range(400)), "at 1 -0.5")
    done = run(f"{command} --space v --method svm --keep-length")
    assert parse(done.lines)["at"] == -0.5 and "--neutral" in done.err
    assert "using 1 of 4 formal seeds, not therefore, moreover, hereby\n" in done.err


def test_a_direction_that_is_not_formality_is_reported(command):
    write("v", "at 0 1", "thus 9 1", "hereby -8 1", "lol 8 -1", "dude -9 -1")
    assert "only 75% of pairs" in run(f"{command} --space v --keep-length --method pca").err
    assert "pairs" not in run(f"{command} --space v --method densifier").err


def test_unigram():
    write("f", *documents()[::2])
    write("i", *(f"id{n}\t{line}" for n, line in enumerate(documents()[1:60:2])))
    scores = parse(run("fsmt-lexicon --method unigram --formal f --informal - < i").lines)
    assert_sorts_the_styles(scores)
    assert set(scores) == {*FORMAL, *INFORMAL, *NEUTRAL}
    # A word that is as frequent in both is neutral, whatever their sizes.
    raw = methods.unigram(Counter(a=100, b=900), Counter(a=1, c=9), 1, 9)
    assert dict(zip(raw.words, np.sign(raw.scores), strict=True)) == {"a": 0, "b": 1, "c": -1}


def test_documents(monkeypatch):
    monkeypatch.setattr(corpus, "LONGEST_DOCUMENT", 4)
    first = Batch(["1\tA b", "", "\t", "1\tc", "2\t<F> d <unk>", "e", "f", "3\tg h i j k l m n o"])
    found = corpus.documents([first, Batch(["3\tp"], first=9), Batch(["3\tq"])])
    assert list(map("".join, found)) == "abc d e f ghij klmn op q".split()


def test_counting_forgets_rare_words_to_bound_its_memory(monkeypatch):
    monkeypatch.setattr(corpus, "_MOST_COUNTED", 50)
    counts = corpus.count_terms(["the", f"w{n}"] for n in range(1000))
    assert len(counts) <= 50 and counts["the"] == 1000


def test_corpus_and_seeds_as_people_save_them(command):
    lines = documents(60)
    expected = run(command, text(*lines)).out
    halves = [f"d{n}\t{h}" for n, line in enumerate(lines) for h in line.split(" ", 1)]
    saved = unicodedata.normalize("NFD", text(*halves)).upper().replace("'", "’")
    Path("corpus").write_text(saved, "utf-16", newline="\r\n")
    Path("f").write_text(text("# mine", *FORMAL[:4], "", " Thus\t"), "utf-16", newline="\r\n")
    Path("i").write_text(text(*INFORMAL[:4]).title(), "utf-16")
    assert run(f"{command} --encoding utf-16 corpus -o out.gz; gzip -dc out.gz").out == expected


def test_vector_formats_agree_with_gensim():
    from gensim.models import KeyedVectors

    space = vectors.read_vectors(write("glove", *VECTORS, "", "AT 5 5", ". . . 1 1", "nil 0 0"), 99)
    assert space.words == ["at", "thus", "lol", "café"]
    for name in "v.txt", "v.vec.gz", "v.bin", "v.bin.gz":
        vectors.write_vectors(space, name)
        theirs = KeyedVectors.load_word2vec_format(name, binary="bin" in name)
        assert theirs.index_to_key == space.words and (theirs.vectors == space.vectors).all()
        theirs.save_word2vec_format(name, binary="bin" in name)
        ours = vectors.read_vectors(name, 3)
        assert ours.words == space.words[:3] and (ours.vectors == space.vectors[:3]).all()
    with pytest.raises(FsmtError, match="name in .bin"):
        vectors.read_vectors(shutil.copy("v.bin", "misnamed"), 99)


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("v", ["a 1 2", "b 1"], "v:2: not a word and 2 numbers"),
        ("v", ["a 1 2", "b 0.5 1 2"], "v:2: not a word"),
        ("v", ["a 1 2", "b 1 nan"], "v:2: not a word"),
        ("v", ["3 2", "a 1 2"], "1 vectors where the first line says 3"),
        ("v", [], "no vectors"),
        ("v.bin", ["3 20", "a cut"], "cannot read the vectors"),
    ],
)
def test_bad_vectors(name, lines, message):
    with pytest.raises(FsmtError, match=message):
        vectors.read_vectors(write(name, *lines), 99)


def test_the_shipped_seeds_are_the_default():
    formal, informal = (Seeds.read(style, None) for style in ("formal", "informal"))
    formal.refuse_overlap(informal)
    assert all(terms(word) == [word] for word in formal.lines | informal.lines)
    assert_sorts_the_styles(parse(run("fsmt-lexicon", text(*documents())).lines))


def test_refusals(command):
    assert "no words" in refusal(f"{command} -o out")
    assert "--min-count" in refusal(command, "thus lol\n")
    assert "several documents" in refusal(command, "1\tthus lol at\n" * 9)
    assert "f: none of the formal seeds" in refusal(command, "lol at\n" * 9)
    assert "do not tell" in refusal(command, "thus lol at\n" * 9)
    assert "--nbest" in refusal(command, "0 ||| the bike ||| F0= -1.2 ||| -1.2\n")
    assert "latin:2: " in refusal(f"printf 'ok\\ncaf\\xe9\\n' > latin; {command} latin")
    assert "no: no such folder" in refusal(f"{command} --save-vectors no/v")
    assert 'f:4: "thus" is among the informal' in refusal(f"echo Thus >> i; {command}")
    assert "f:5: 2 words" in refusal(f"echo in lieu >> f; {command}")
    assert not Path("out").exists()
    for options in (
        "--method unigram",
        "--formal f --informal i",
        "--method unigram --formal f --informal i --space lsa",
        "--space lda",
        "--space f corpus",
        "--epochs 3",
        "--formal-seeds -",
    ):
        run(f"fsmt-lexicon {options}", status=2)


SCORES = {"thus": 0.8, "lol": -1.0, "at": 0.0, "!": -0.3, "café": 0.1, "strasse": 0.2}


@given(st.lists(st.sampled_from([*SCORES, "unknown"])))
def test_the_sentence_score_is_the_papers_weighted_average(words):
    values = np.array([SCORES.get(word, 0) for word in words])
    expected = np.average(values, weights=abs(values)) if values.any() else 0
    line = " ".join(words)
    scores = Lexicon(SCORES).score([line, line.upper(), f"{line} {line}", line.replace(" !", "!")])
    np.testing.assert_allclose(scores, expected, atol=1e-12)


PIECES = st.lists(st.sampled_from([*SCORES, "Straße", "the car", "vehicle", *"-'’…\t\xa0   İ"]))


@given(PIECES.map("".join))
def test_cues_are_in_order_and_add_up_to_the_score(toy, line):
    for scorer in Lexicon(SCORES), load_scorer(f"ced:{toy}/ced"):
        cues = scorer.explain(line)
        assert sum(cue.weight for cue in cues) == pytest.approx(scorer.score([line])[0], abs=1e-6)
        edges = [0, *(edge for cue in cues for edge in cue[:2]), len(line)]
        assert edges == sorted(edges)


def test_cues_name_words_and_the_parts_of_unknown_compounds():
    line = "(Thus) l’café-lol at uh-oh! :-)"
    cues = Lexicon(SCORES | {"uh-oh": -0.5, "uh": 1, ":-)": -1}).explain(line)
    assert [line[c.start : c.end] for c in cues] == ["Thus", "café", "lol", "uh-oh", "!", ":-)"]


def test_lexicon_files():
    Path("saved").write_bytes("\ufeffWord\tScore\r\nCAFE\u0301\t.5\t\r\n\t\r\nlol -1".encode())
    assert read_lexicon("saved") == {"café": 0.5, "lol": -1}
    scorer = load_scorer("lexicon:saved")
    assert (scorer.language, scorer.levels) == ("en", (-0.4, 0, 0.4))
    assert load_scorer("lexicon:saved", "fr").language == "fr"
    done = run("fsmt-formality-score --scorer lexicon:saved", text("lol", "", "the café"))
    assert [float(line.split("\t")[0]) for line in done.lines] == [-1, 0, 0.5]
    for line in "b\t0,5", "b\t2", "b\tnan", "b", "in lieu\t1":
        with pytest.raises(FsmtError, match="^bad:2: "):
            read_lexicon(write("bad", "a\t1", line))
    Path("bad").write_bytes(b"caf\xe9\t1\n")
    for name, message in ("lexicon:bad", "as UTF-8"), ("lexicon", "FILE"), ("ced", "DIR"):
        with pytest.raises(FsmtError, match=message):
            load_scorer(name)


def test_ced_as_a_scorer(toy):
    formal, informal = (lines_of(toy / f"test.{style}.en") for style in ("formal", "informal"))
    scorer = load_scorer(f"ced:{toy}/ced")
    scores, ced = scorer.score(formal + informal), CedModel.load(toy / "ced").score
    assert spearmanr(scores, ced(formal + informal))[0] == pytest.approx(-1)
    assert abs(scores).max() < 1 and scorer.score([""])[0] == 0
    low, middle, high = scorer.levels
    assert low < middle < high
    medians = [np.median(scorer.score(lines)) for lines in (informal, formal)]
    assert [low, high] == pytest.approx(medians, abs=0.1)


def test_a_ced_folder_knows_its_language():
    run(f"fsmt-ced learn -l de-DE --formal {write('f', 'Sie')} --informal {write('i', 'du')} -o de")
    assert load_scorer("ced:de").language == "de"
    with pytest.raises(FsmtError, match="is for de, not fr"):
        load_scorer("ced:de", "fr")


def test_the_recipe_counts_word_pairs():
    word_pairs = runpy.run_path(ROOT / "recipes/lexicons/table.py")["word_pairs"]
    lexicon = Path(write("lexicon", "thus\t1", "so\t-1", "buy\t0.5"))
    pairs = [["so", "thus"], ["buy", "so"], ["so", "hence"], ["ride", "vehicle"]]
    assert word_pairs(lexicon, pairs) == (1 / 2, 2 / 4, 2.5 / 4)


def test_a_lexicon_of_real_text_agrees_with_people(corpora):
    sources = " ".join(f"{corpora}/english/{n}.tsv.xz" for n in ("goemotions", "wikipedia"))
    run(f"fsmt-lexicon {sources} -o lexicon")
    rows = [line.split("\t") for line in read_lines([f"{corpora}/ratings/train.tsv"])]
    scores = load_scorer("lexicon:lexicon").score([row[2] for row in rows])
    assert spearmanr(scores, [float(row[1]) for row in rows])[0] > 0.5
