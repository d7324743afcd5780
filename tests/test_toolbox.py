"""`fsmt`, its plugins, the scripts and the manual."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from shell import ROOT, lines_of, refusal, run, write


@pytest.fixture
def plugins(tmp_path):
    """An installed package with the manual's example command and several broken ones."""
    example = re.search(r"```python\n(.*?)```", (ROOT / "plugins/README.md").read_text(), re.S)
    write("fsmt_shout.py", example[1])
    write("raises.py", "raise RuntimeError('no such backend')")
    write("exits.py", "raise SystemExit(0)")
    Path("extras-1.0.dist-info").mkdir()
    write("extras-1.0.dist-info/METADATA", "Name: extras", "Version: 1.0")
    write(
        "extras-1.0.dist-info/entry_points.txt",
        "[fsmt.commands]",
        "shout = fsmt_shout:shout",
        "raises = raises:main",
        "exits = exits:main",
        "wrong = os:sep",
        "tag = raises:main",
    )
    return {"PYTHONPATH": str(tmp_path)}


def test_commands_are_listed_with_their_packages(plugins):
    listing = run("fsmt", **plugins).out
    for row in "bpe +fsmt-tools", "tag +fsmt-tools", "shout +extras", "exits +extras +Broken":
        assert re.search(row, listing)


def test_a_plugin_gets_the_stream_contract(plugins):
    assert run("fsmt shout", "\ufeffhi\r\n\nyou", **plugins).out == "HI\n\nYOU\n"
    assert refusal("fsmt shout", b"\xff", **plugins).startswith("fsmt-shout: <stdin>:1:")


@pytest.mark.parametrize("name", ["raises", "exits", "wrong"])
def test_a_broken_plugin_hurts_only_itself(plugins, name):
    assert "uninstall extras" in refusal(f"fsmt {name} --any thing", **plugins)
    assert run("fsmt tag --formality informal", "hi\n", **plugins).out == "<I> hi\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("de", "decode"), ("tag --formality in", "informal"), ("bpe learn --s", "--size")],
)
def test_completion(plugins, typed, offered):
    script = f"""eval "$(fsmt --completion bash)"
        COMP_WORDS=(fsmt {typed}); COMP_CWORD={len(typed.split())}
        _fsmt_completion fsmt; echo "${{COMPREPLY[@]}}" """
    assert run(script, **plugins).out == f"{offered}\n"


def test_verbs_work_under_fsmt(toy):
    run(f"fsmt bpe learn --size 600 -o bpe {toy}/pairs.tsv")
    assert Path("bpe").read_bytes() == (toy / "bpe").read_bytes()


def test_the_labelling_script(toy):
    run(f"fsmt-label-bitext {toy}/formal.en {toy}/informal.en 900 -o out < {toy}/pairs.tsv")
    assert lines_of("out") == lines_of(toy / "train.tagged")
    refusal(f"fsmt-label-bitext missing {toy}/informal.en 9 -o failed < {toy}/pairs.tsv")
    assert not Path("failed").exists()


def test_the_script_for_both_registers(toy, model):
    sources = [*lines_of(toy / "test.fr")[:5], "", "-"]
    write("plain", *sources)
    script = f"fsmt-both-registers -m {model} --precision fp32"
    both = run(script, "\ufeff" + "\r\n".join(sources)).lines
    decode = f"fsmt-decode -m {model} --precision fp32 plain --formality"
    assert both == run(f"paste <({decode} informal) <({decode} formal)").lines
    assert len(both) == 7 and len(set(both[0].split("\t"))) == 2
    assert "<stdin>:2: a tab" in refusal(script, "oui\nnon\tno\n")
    assert "standard input" in refusal(f"{script} --formality formal plain")
    run(f"{script} -o out", status=2)


@pytest.mark.parametrize("scheme", ["tag-style", "random"])
def test_the_script_for_multi_task_data(toy, scheme):
    run(f"paste {toy}/informal.en {toy}/formal.en > rewrites")
    mix = f"fsmt-mix --transfer rewrites -k 2 --scheme {scheme}"
    if scheme != "random":
        mix = f"fsmt-ced -m {toy}/ced | fsmt-tag --top 400 --by ced | {mix}"
    pairs = (toy / "pairs.tsv").read_text()
    script = f"fsmt-multi-task-data <(sed 's/$/\\r\\n/' rewrites) 2 --scheme {scheme}"
    assert sorted(run(script, pairs).lines) == sorted(run(mix, pairs).lines)
    failed = run(f"fsmt-multi-task-data rewrites 9 --scheme {scheme} -o x", pairs, status=1)
    assert "k = 9 needs" in failed.err and not Path("x").exists()


def test_every_script_is_installed():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    assert settings["script-files"] == sorted(f"bin/{file.name}" for file in ROOT.glob("bin/*"))


def test_the_demo_controls_formality():
    scores = re.findall(r"BLEU\S+ = ([\d.]+)", run(f"{ROOT}/recipes/demo/run demo").out)
    assert len(scores) == 2 and min(map(float, scores)) > 90


def test_the_command_reference_is_current():
    generated = run(f"python {ROOT}/docs/make_reference.py").out
    assert generated == (ROOT / "docs/commands.md").read_text(), "run `make docs`"


def test_the_readmes_examples(toy):
    _, scoring, _, main_job = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert [line[0] for line in run(scoring).lines] == ["-", "-"]
    shutil.copytree(toy, "demo")
    assert run(main_job.replace("updates 100", "updates 2"), cwd="demo").out.startswith("BLEU|")
