"""`fsmt`, its plugins, the scripts and the manual."""

import re
import shutil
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


def test_the_demo_controls_formality():
    scores = re.findall(r"BLEU\S+ = ([\d.]+)", run(f"{ROOT}/recipes/demo/run demo").out)
    assert len(scores) == 2 and min(map(float, scores)) > 90


def test_the_command_reference_is_current():
    generated = run(f"python {ROOT}/docs/make_reference.py").out
    assert generated == (ROOT / "docs/commands.md").read_text(), "run `make docs`"


def test_the_readmes_examples(toy):
    _, scoring, main_job = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert [line[0] for line in run(scoring).lines] == ["-", "-"]
    shutil.copytree(toy, "demo")
    assert run(main_job.replace("updates 100", "updates 2"), cwd="demo").out.startswith("BLEU|")
