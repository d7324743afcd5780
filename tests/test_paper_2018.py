"""The recipe of the 2018 paper: in miniature, and its verdicts, presets and downloads."""

import io
import json
import os
import random
import re
import runpy
import shutil
import signal
import tarfile
import time
import zipfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import mean

import pytest
import sacrebleu
from shell import ROOT, lines_of, run, start, text, write
from xopen import xopen

RECIPE = ROOT / "recipes/paper-2018"
MAKE = f"make -f {RECIPE}/Makefile WORK=work DATA=data"
MINIATURE = (
    f"{MAKE} -j2 GYAFC=gyafc SUBTITLES=subtitles CLEAN= K=2 SWEEP=1 SEEDS=1 ENSEMBLE='1 2'"
    " HELD_OUT=12 NBEST=4 SAMPLES=3 PASSES=4 OUTSIDE=outside TRAIN='--bpe-size 500 --device cpu"
    " --embedding-size 32 --hidden-size 32 --attention-size 16 --learning-rate 0.02'"
)
DOMAINS = "Entertainment_Music", "Family_Relationships"
REPORT = (
    f"python {RECIPE}/paper_report.py report work --domains {' '.join(DOMAINS)} -k 2"
    " --seeds 1 --ensemble 1 2 --other-seeds 1"
)
STYLES = "formal", "informal"
REWRITES = 120
MARKUP = "a | b <script>x</script> *c* [d](http://e.org)"


def put(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write(path, *lines)


def make_gyafc(toy, tree):
    sides = [lines_of(toy / f"{style}.en") for style in STYLES]
    texts = iter(dict(zip(STYLES, pair, strict=True)) for pair in zip(*sides, strict=True))
    for domain in DOMAINS:
        train = [next(texts) for _ in range(REWRITES // 2)]
        for style, other in STYLES, STYLES[::-1]:
            put(tree / domain / "train" / style, *(pair[style] for pair in train))
            # The two directions are not parallel, and have different lengths.
            for split in "tune", "test":
                pairs = [next(texts) for _ in range(6 + len(style) // 2)]
                put(tree / domain / split / other, *(pair[other] for pair in pairs))
                for n, end in enumerate(["", " Yes.", " Indeed.", " No."]):
                    references = (pair[style] + end for pair in pairs)
                    put(tree / domain / split / f"{style}.ref{n}", *references)
    for file in (tree / DOMAINS[0]).glob("*/*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))


@pytest.fixture(scope="module")
def miniature(toy, tmp_path_factory):
    """A whole run, which was killed during its first training and then started again."""
    folder = tmp_path_factory.mktemp("paper")
    make_gyafc(toy, folder / "gyafc")
    pairs = [line.split("\t") for line in lines_of(toy / "pairs.tsv")[:700]]
    # A test sentence of the transfer task, which must not be trained on.
    pairs[0][1] = lines_of(folder / f"gyafc/{DOMAINS[1]}/test/formal.ref0")[0]
    for side, language in enumerate(["fr", "en"]):
        put(folder / f"subtitles/OpenSubtitles2016.en-fr.{language}", *(p[side] for p in pairs))
    references = lines_of(folder / f"gyafc/{DOMAINS[1]}/test/formal.ref2")
    put(folder / f"outside/oracle/{DOMAINS[1]}.formal", *references)
    put(folder / "outside/oracle/fr-en.tsv", *[f"{MARKUP}\tI would like to thank you."] * 12)
    put(folder / "data/paper-outputs/Theirs.tsv", "gonna go\tI will go.", "It is so.\tIt is so.")

    first = start(f"setsid {MINIATURE} > first.log 2>&1", cwd=folder)
    while first.poll() is None and not list(folder.glob("work/systems/*/*/model/log.jsonl")):
        time.sleep(0.05)
    assert first.poll() is None, (folder / "first.log").read_text()
    os.killpg(first.pid, signal.SIGKILL)
    first.communicate()
    (folder / "second.log").write_text(run(MINIATURE, cwd=folder).out)
    return folder


def section(report, heading):
    """The rows of each table under a heading."""
    body = Path(report).read_text().split(f"## {heading}")[1].split("\n## ")[0]
    tables = [part for part in body.strip().split("\n\n") if part.startswith("|")]
    return [[line[2:-2].split(" | ") for line in part.split("\n")[2:]] for part in tables]


def test_the_training_sets_are_those_of_figure_2(miniature):
    n, k, work = 2 * REWRITES, 2, miniature / "work"
    pool = set(lines_of(work / "pool.tsv"))
    expected = {  # formal, informal and untagged pairs, and how many of them are bilingual
        f"uni.{DOMAINS[0]}.formal": (n // 4, 0, 0, 0),
        f"uni.{DOMAINS[1]}.informal": (0, n // 4, 0, 0),
        f"bi.{DOMAINS[0]}": (n // 4, n // 4, 0, 0),
        "combined": (n // 2, n // 2, 0, 0),
        "tag-style.1": (n, n, 0, n),
        "tag-style.2": (k * n, k * n, 0, k * n),
        "style.2": (n, n, k * n, k * n),
        "random.2": (n, n, k * n, k * n),
        "constraint.2": (n, n, 0, k * n),
        "untagged.2": (0, 0, k * n, k * n),
    }
    held_out = {
        field
        for file in work.glob("sets/t[ue]*/*.tsv")
        for line in lines_of(file)
        for field in line.split("\t")
    }
    for system, (formal, informal, untagged, bilingual) in expected.items():
        lines = lines_of(work / f"systems/{system}/train.tsv")
        tags = Counter(line[:3] if line[:4] in ("<F> ", "<I> ") else "" for line in lines)
        assert tags == +Counter({"<F>": formal, "<I>": informal, "": untagged}), system
        bare = [re.sub("^<[FI]> ", "", line) for line in lines]
        assert sum(line in pool for line in bare) == bilingual
        assert held_out.isdisjoint(field for line in bare for field in line.split("\t"))
        log = json.loads(lines_of(work / f"systems/{system}/1/model/log.jsonl")[0])
        assert log["tags"] == tags


def test_the_tables_agree_with_sacrebleu_on_the_corpus_files(miniature):
    """The miniature's models score about 0, so references that have lost words take their place."""
    shutil.copytree(miniature / "work", "work")
    chance = random.Random(1)

    def worn(lines):
        return [" ".join(w for w in line.split() if chance.random() < 0.85) for line in lines]

    expected = defaultdict(list)

    def expect(name, outputs, references):
        scores = [sacrebleu.corpus_bleu(lines, references, "none").score for lines in outputs]
        spread = f" ({max(scores) - min(scores):.2f})" * (len(scores) > 1)
        expected[name].append(f"{mean(scores):.2f}{spread}")

    for style, domain in product(STYLES, DOMAINS):
        home = miniature / "gyafc" / domain / "test"
        files = [home / STYLES[style == "formal"], *home.glob(f"{style}.ref*")]
        sources, *references = (file.read_text("utf-8-sig").splitlines() for file in files)
        expect("Copying the input", [sources], references)
        for name, runs in {
            "NMT Baseline": [f"uni.{domain}.{style}/1"],
            "Bi-directional FT": [f"bi.{domain}/1"],
            "+ all domains": ["combined/1", "combined/2"],
            "+ ensemble of 2": ["combined/1+2"],
            "MultiTask-tag-style": ["tag-style.2/1"],
        }.items():
            paths = [f"work/systems/{folder}/test/{domain}.{style}" for folder in runs]
            for path in paths:
                assert len(lines_of(path)) == len(sources)
                write(path, *worn(references[1]))
            expect(name, list(map(lines_of, paths)), references)
    english = [line.split("\t")[1] for line in lines_of("work/sets/test/fr-en.tsv")]
    informal, formal = worn(english), worn(english)
    pairs = zip(informal, formal, strict=True)
    write("work/systems/constraint.2/1/test/fr-en.tsv", *map("\t".join, pairs))
    for lines in formal, informal:
        expect("NMT-constraint", [lines], [english])

    run(f"{REPORT} --outside {miniature}/outside")
    scores, tests = section("work/report.md", "Table 1")
    rows = {name: cells for name, *cells in [*section("work/report.md", "Table 4")[0], *scores]}
    assert {name: rows[name][: len(cells)] for name, cells in expected.items()} == expected
    assert len({cell for cells in expected.values() for cell in cells}) > 20
    assert rows["oracle (outside)"][:4] == ["-", "100.00", "-", "-"]
    assert rows["MultiTask-tag-style"][4:] == ["72.13", "75.37", "38.04", "39.09"]
    assert tests[-1][1] == "oracle (outside)" and re.fullmatch(r"-\S+, p = \S+ †", tests[-1][3])

    put(f"short/system/{DOMAINS[0]}.formal", "one line")
    put("misnamed/system/formal.txt", "one line")
    assert "1 lines, but" in run(f"{REPORT} --outside short", status=1).err
    assert "not the output for a test set" in run(f"{REPORT} --outside misnamed", status=1).err


def test_the_rest_of_the_report(miniature):
    work = miniature / "work"
    report = work / "report.md"
    assert len(section(report, "Claims")[0]) == 4
    rows = {name: cells for name, *cells in section(report, "Table 4")[0]}
    assert len(rows) == 7 and "Reranked untagged NMT, in place of PBMT-random" in rows
    (contrasts,) = section(report, "Contrast")
    assert len(contrasts) == 7 and contrasts[-1][0].startswith("Theirs")
    assert contrasts[-1][2] == "0.500"
    assert [row[0] for row in section(report, "Figure 3")[0]] == ["0", "1", "2"]
    assert "to informal</text>" in (work / "figure-3.svg").read_text()
    assert str(miniature) not in report.read_text()

    (sample,) = section(work / "samples.md", "Table 5")
    assert len(sample) == 3 * (2 + 2 * 6)
    line = lines_of(work / "sets/test/fr-en.tsv")[int(sample[0][0].split(":")[1]) - 1]
    assert f"{sample[0][3]}\t{sample[1][3]}" == line
    assert sample[-1][3] == r"a \| b \<script\>x\</script\> \*c\* \[d\](http\://e.org)"


def test_the_claims_come_first_and_nothing_is_done_twice(miniature):
    before, after = (miniature / "second.log").read_text().split("## Claims", 1)
    trained = r"--overwrite -o work/systems/([\w-]+)"
    assert set(re.findall(trained, before)) == {"uni", "bi", "combined", "tag-style", "random"}
    assert set(re.findall(trained, after)) == {"tag-style", "style", "constraint", "untagged"}
    again = run(f"{MINIATURE} -n report", cwd=miniature).out
    assert set(re.findall(r"fsmt-\w+", again)) == {"fsmt-contrast"}  # of the outside outputs
    more = run(f"{MINIATURE} -n SEEDS='1 2' OTHER_SEEDS=1 claims", cwd=miniature).out
    assert len(re.findall("fsmt-train .*--seed 2", more)) == more.count("fsmt-train") == 8
    refused = run(f"{MINIATURE} PASSES=5", cwd=miniature, status=2).err
    assert "PASSES=4; repeat those settings" in refused


def test_a_moses_list_takes_the_place_of_the_untagged_model(miniature):
    shutil.copytree(miniature / "work", "work")
    for name in "gyafc", "subtitles":
        Path(name).symlink_to(miniature / name)
    hypotheses = "i 'm gonna fix the bike .", "i am going to repair the bicycle ."
    entries = product(range(12), hypotheses)
    write("moses", *(f"{n} ||| {h} ||| LM0= -1 ||| -1" for n, h in entries))
    paths = f"GYAFC={miniature}/gyafc SUBTITLES={miniature}/subtitles OUTSIDE="
    done = run(f"{MINIATURE} {paths} MOSES_NBEST=moses report")
    assert "fsmt-train" not in done.out and "fsmt-decode" not in done.out
    expected = "I'm gonna fix the bike.\tI am going to repair the bicycle."
    assert lines_of("work/systems/pbmt/reranked/test/fr-en.tsv") == [expected] * 12
    assert section("work/report.md", "Table 4")[0][-1][0] == "PBMT-random"


@pytest.mark.parametrize(
    ("wrong", "outcome"),
    [  # how many of 20 lines each of two seeds gets wrong, with the claimed change and without
        (((2, 3), (8, 9)), "held"),
        (((8, 9), (2, 3)), "did not hold"),
        (((1, 7), (6, 7)), "undecided: within the spread"),
        (((2, 3), (4, 10)), "undecided: within the spread"),
        (((2, 3), (18, 19)), "undecided: does not beat copying"),
        (((2,), (9,)), "undecided: one seed"),
    ],
)
def test_verdicts(wrong, outcome, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(RECIPE)
    claims = runpy.run_path(RECIPE / "paper_claims.py")
    references = [f"this is the line of number {n}" for n in range(20)]

    def spoilt(count):
        return ["a b c d e f g"] * count + references[count:]

    seeds = ["1", "2"][: len(wrong[0])]
    sources = list(map("\t".join, zip(spoilt(15), references, strict=True)))
    put("sets/test/fr-en.tsv", *sources)
    for style in STYLES:
        put(f"sets/test/D.{style}.tsv", *sources)
        put(f"systems/combined/{'+'.join(seeds)}/test/D.{style}", *spoilt(wrong[0][0]))
    for seed, better, worse in zip(seeds, *wrong, strict=True):
        for style in STYLES:
            counts = {"bi.D": better, "tag-style.2": better, f"uni.D.{style}": worse}
            for system, count in (counts | {"combined": worse}).items():
                put(f"systems/{system}/{seed}/test/D.{style}", *spoilt(count))
        put(f"systems/random.2/{seed}/test/fr-en.tsv", *(f"{s}\t{s}" for s in spoilt(worse)))
        put(f"systems/random.2/{seed}/contrast.json", json.dumps({"gap": (worse - better) / 100}))
    experiment = claims["Experiment"](tmp_path, ["D"], 2, [], seeds, seeds, seeds)
    write("claims.md", "\n\n".join(claims["claims"](experiment)))
    directions, ensemble, bilingual, control = section("claims.md", "Claims")[0]
    assert directions[-1] == bilingual[-1] == control[-1] == outcome
    # The ensemble is as good as the better system's first seed.
    assert ensemble[-1] == ("held" if wrong == ((1, 7), (6, 7)) else outcome)


def test_the_papers_scale_builds_four_seeds_of_everything(toy):
    make_gyafc(toy, Path("gyafc"))
    put("data/opensubtitles2016/x.fr", "oui")
    put("data/opensubtitles2016/x.en", "yes")
    plan = run(f"{MAKE} -n GYAFC=gyafc report").out
    trained = Counter(re.findall(r"--overwrite -o work/systems/(\S+)/\d/model", plan))
    assert Counter(trained.values()) == {4: 4 + 2 + 1 + 5, 1: 5} and trained["tag-style.12"] == 4
    assert "--epochs" not in plan and "--least-divergent 20005000" in plan
    assert not Path("work").exists()


def test_faults_in_the_corpora_are_named(toy):
    make_gyafc(toy, Path("gyafc"))
    assert "holds no DOMAIN/train" in run(f"{MAKE} GYAFC=gyafc/{DOMAINS[0]}", status=2).err
    assert "run the target download" in run(MAKE, status=2).err
    script = f"{MAKE} GYAFC=gyafc work/sets/rewrites.tsv"
    write(f"gyafc/{DOMAINS[1]}/train/formal", "One line.")
    assert (
        "60 lines, but gyafc/Family_Relationships/train/formal has 1" in run(script, status=2).err
    )
    Path(f"gyafc/{DOMAINS[0]}/tune/informal").unlink()
    assert "tune/informal is missing" in run(script, status=2).err


def test_downloads_become_the_open_scales_training_sets(toy):
    pairs = [line.split("\t") for line in lines_of(toy / "pairs.tsv")]
    sides = lines_of(toy / "informal.en"), lines_of(toy / "formal.en")
    rewrites = list(zip(*sides, strict=True))
    with zipfile.ZipFile("TATOEBA", "w") as file:
        file.writestr("_about.txt", "About")
        file.writestr("fra.txt", text(*(f"{en}\t{fr}\tCC-BY 2.0" for fr, en in pairs[:900])))
    subtitles = [["", "Blank."], ["a\tb\rc", "A tab."], *pairs[900:]]
    with zipfile.ZipFile("SUBTITLES", "w") as file:
        for side, language in enumerate(["fr", "en"]):
            file.writestr(f"OpenSubtitles.en-fr.{language}", text(*(p[side] for p in subtitles)))
    with tarfile.open("SMS", "w:gz") as file:
        data = text(*(f"{a}\n{b}\n你好" for a, b in rewrites[:40])).encode()
        member = tarfile.TarInfo("release/en2cn-2k.en2nen2cn")
        member.size = len(data)
        file.addfile(member, io.BytesIO(data))
    rows = (f"{a}\t{b}\t{b} Yes.\t" for a, b in rewrites[40:80])
    write("PARADETOX", "toxic\tneutral1\tneutral2\tneutral3", *rows)
    # The domains share some sentences, so one's test set could leak through the other.
    rows = [f'"Well, no.","""{a}""",{b}' for a, b in rewrites[20:120]]
    write("CAPP", "Context,Utterance,Paraphrase", *rows, ",You fool!,I cannot paraphrase that.")
    names = "TATOEBA", "SUBTITLES", "SMS", "PARADETOX", "CAPP"
    make = f"{MAKE} -j2 " + " ".join(
        f"{name}_URL={Path(name).resolve().as_uri()}" for name in names
    )

    run(f"{make} SMS_URL={Path('absent').resolve().as_uri()} download", status=2)
    assert not Path("data/rewrites/sms.tsv").exists()
    run(f"{make} SUBTITLES_STEP=2 download && {make} SCALE=paper download")

    def records(name):
        with xopen(f"data/{name}", encoding="utf-8") as file:
            return [line.rstrip("\n").split("\t") for line in file]

    assert records("fr-en/tatoeba.train.tsv.xz") == pairs[:900]
    assert records("fr-en/subtitles.train.tsv.xz") == pairs[900::2]
    assert records("rewrites/sms.tsv") == list(map(list, rewrites[:40]))
    assert len(records("rewrites/paradetox.tsv.xz")) == 80
    french = lines_of("data/opensubtitles2016/OpenSubtitles.en-fr.fr")
    assert french == ["", "a b c", *(fr for fr, _ in pairs[900:])]
    shutil.rmtree("data/downloads")
    assert "curl" not in run(f"{make} download").out

    run(f"{make} HELD_OUT=20 TUNE_REWRITES=5 TEST_REWRITES=10 work/sets/rewrites.tsv")
    trained = {field for line in lines_of("work/sets/rewrites.tsv") for field in line.split("\t")}
    held_out = [line.split("\t") for line in lines_of("work/sets/held-out.tsv")]
    assert len(held_out) == 2 * 2 * 15 and not any(map(trained.intersection, held_out))
    assert len(trained) > 100 and not re.search('paraphrase|"', " ".join(trained))

    Path("data/rewrites/sms.tsv").unlink()
    wrong = run(f"{make} SMS_URL={Path('CAPP').resolve().as_uri()} download", status=2)
    assert "downloads/SMS: not the sms corpus" in wrong.err
