"""Stored models: old ones open, and damaged or hostile ones are refused."""

import json
import os
import re
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from stored import FOLDERS, SAMPLES, unpack, use

from fsmt_tools.errors import FsmtError

NUMBER = re.compile(r"-?\d+\.\d+")
# Files that transformers reads, and that we only copy.
UNREAD = ("tokenizer_config.json", "special_tokens_map.json")


def files(folder):
    return sorted(p for p in folder.rglob("*.*") if p.name not in UNREAD)


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_bytes()) | changes))


def refused(name, message):
    with pytest.raises(FsmtError, match=message) as caught:
        use(name)
    return caught.value


@pytest.mark.parametrize("name", SAMPLES)
def test_a_stored_model_gives_what_it_gave_when_it_was_made(name):
    unpack(name)
    found, then = "\n".join(use(name)), "\n".join(SAMPLES[name]["output"])
    assert NUMBER.split(found) == NUMBER.split(then)
    numbers = [list(map(float, NUMBER.findall(output))) for output in (found, then)]
    assert numbers[0] == pytest.approx(numbers[1], abs=2e-3)


@pytest.mark.parametrize("name", [*FOLDERS, "truecaser", "subwords"])
def test_every_file_cut_short_is_noticed(name):
    sample = unpack(name)
    for file in files(sample) or [sample]:
        whole = file.read_bytes()
        for size in 0, len(whole) // 2, len(whole) - 9:
            file.write_bytes(whole[:size])
            assert str(refused(name, "damaged").file).startswith(name), file
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["lstm", "adapter", "ratings", "ced", "truecaser", "weights"])
def test_a_newer_format_asks_for_an_upgrade(name):
    sample = unpack(name)
    file = sample / "model.json" if sample.is_dir() else sample
    file.write_text(re.sub(r'(format"?[:=]) 1', r"\1 99", file.read_text()))
    refused(name, "format 99.* is newer .*; upgrade fsmt-tools")


ODD = [None, True, -1, 0, 1, 3, 0.5, 10**12, 1e308, float("nan"), "", "x", "../..", "\ud800", "\0"]
ODD += [[], [10**12], [[-5]], ["x", "y"], {}, {"x": 1}, "x" * 20_000, ...]


def places(content):
    """Each entry of a JSON value, as its container and its key. Long lists give their first few."""
    keys = list(content)[:40] if isinstance(content, dict) else range(min(3, len(content)))
    for key in keys:
        if key not in ("training", "transformers_version"):
            yield content, key
            if isinstance(content[key], dict | list):
                yield from places(content[key])


@pytest.mark.parametrize("name", [*FOLDERS, "truecaser"])
@settings(max_examples=40)
@given(data=st.data())
def test_any_setting_gives_a_result_or_one_error(name, data):
    sample = Path(name) if Path(name).exists() else unpack(name)
    file = data.draw(st.sampled_from([p for p in files(sample) if p.suffix == ".json"] or [sample]))
    content = json.loads(whole := file.read_bytes())
    container, key = data.draw(st.sampled_from(list(places(content))))
    container[key] = data.draw(st.sampled_from(ODD))
    if container[key] is ...:
        del container[key]
    file.write_text(json.dumps(content))
    try:
        lines = use(name)
    except FsmtError as error:
        assert error.file
    else:
        assert len(lines) >= len(SAMPLES[name]["input"]) and "nan" not in " ".join(lines).split()
    finally:
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["lstm", "transformer", "adapter", "marian"])
def test_a_tensor_of_another_size_or_type_is_noticed_or_harmless(name):
    for file in unpack(name).rglob("*.safetensors"):
        tensors = {key: tensor.clone() for key, tensor in load_file(file).items()}
        for key in list(tensors)[:: len(tensors) // 4 + 1]:
            for other in torch.cat([tensors[key]] * 2), tensors[key].double():
                save_file(tensors | {key: other}, file)
                with suppress(FsmtError):
                    assert NUMBER.split(use(name)[0]) == NUMBER.split(SAMPLES[name]["output"][0])
        save_file(tensors, file)


@pytest.mark.parametrize(
    ("name", "file", "changes"),
    [
        ("marian", "config.json", {"encoder_layers": 10**9}),
        ("marian", "config.json", {"vocab_size": 10**11}),
        ("marian", "generation_config.json", {"num_beams": 10**9}),
        ("marian", "generation_config.json", {"min_length": 10**9}),
        ("lstm", "model.json", {"network": {"layers": 10**9}}),
        ("transformer", "model.json", {"network": {"layers": 10**9}}),
        ("adapter", "adapter_config.json", {"r": 10**9}),
    ],
)
def test_absurd_sizes_are_refused_before_anything_is_built(name, file, changes):
    file = "formal/" * (name == "adapter") + file
    edit(unpack(name) / file, **changes)
    refused(name, "is not a whole number from")


@pytest.mark.parametrize("name", FOLDERS)
def test_no_file_may_lead_out_or_never_end(name):
    sample, outside = unpack(name), Path("outside").resolve()
    for path in [*files(sample), *filter(Path.is_dir, sample.iterdir())]:
        path.rename(outside)
        path.symlink_to(outside)
        assert refused(name, "leads out").file == path
        path.unlink()
        outside.rename(path)
    largest = max(files(sample), key=lambda path: path.stat().st_size)
    largest.unlink()
    os.mkfifo(largest)
    refused(name, "not an ordinary file")
    os.truncate(min(unpack(name).glob("*.json")), 1 << 36)
    refused(name, "has over 500,000,000 bytes")


def test_harmless_links_are_followed():
    """Those of the Hugging Face cache, one to the whole folder, and an owner's own."""
    repository = Path("hub/models--some--model").resolve()
    (snapshot := repository / "snapshots" / ("0" * 40)).mkdir(parents=True)
    for file in unpack("marian").rename(repository / "blobs").iterdir():
        (snapshot / file.name).symlink_to(f"../../blobs/{file.name}")
    (snapshot / "train.tsv").symlink_to(Path("input").resolve())
    Path("marian").symlink_to(snapshot)
    assert len(use("marian")) == 2
    (repository / "blobs").rename("private")
    (repository / "blobs").symlink_to(Path("private").resolve())
    refused("marian", "leads out")


def test_an_index_cannot_name_weights_elsewhere():
    sample = unpack("marian")
    outside = (sample / "model.safetensors").rename("elsewhere.safetensors")
    index = {"weight_map": dict.fromkeys(load_file(outside), f"../{outside}")}
    (sample / "model.safetensors.index.json").write_text(json.dumps(index))
    refused("marian", "no model.safetensors")


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_pickles_give_only_tensors_of_their_own_size():
    weights = unpack("marian") / "model.safetensors"
    tensors, pickled = load_file(weights), weights.with_name("pytorch_model.bin")
    weights.unlink()
    for zipped in True, False:
        torch.save(tensors | {"x": Payload()}, pickled, _use_new_zipfile_serialization=zipped)
        refused("marian", "holds code, which is never run")
    torch.save(tensors | {"model.shared.weight": torch.zeros(1).expand(10**6, 10**6)}, pickled)
    refused("marian", "larger than itself")
    with zipfile.ZipFile(pickled, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", bytes(10**6))
    refused("marian", "compressed")

    for name, file in ("ratings", "weights.npy"), ("ced", "1-gram.values.npy"):
        np.save(unpack(name) / file, np.array([Payload()]), allow_pickle=True)
        refused(name, "damaged")
    assert not Path("ran").exists()


def test_an_adapter_reaches_only_the_base_that_it_was_made_on():
    manifest = unpack("adapter") / "model.json"
    base, expected = json.loads(manifest.read_bytes())["base"], use("adapter")
    moved = Path(shutil.move("adapter/base", "moved")).resolve()
    edit(manifest, base=base | {"name": str(moved)})
    assert use("adapter") == expected
    edit(manifest, base=base | {"name": "../moved"})
    refused("adapter", "neither its own base folder nor a full path")
    edit(manifest, base={"name": "some/model", "revision": f"../../../..{moved}"})
    refused("adapter", "not a commit")
    edit(manifest, base={"name": str(moved), "revision": "0" * 40})
    refused("adapter", "no such model folder")

    edit(manifest, base=base | {"name": str(moved)})
    tensors = load_file(moved / "model.safetensors")
    merged = {key: tensor + key.endswith(".q.weight") for key, tensor in tensors.items()}
    save_file(merged, moved / "model.safetensors")
    refused("adapter", "is changed")
    edit(moved / "config.json", model_type="a secret")
    assert "secret" not in str(refused("adapter", "is missing or damaged"))


@pytest.mark.parametrize("part", ["keys", "starts", "values", "seen"])
def test_ced_tables_must_belong_together(part):
    folder = unpack("ced")
    shutil.copy(folder / f"1-gram.{part}.npy", folder / f"2-gram.{part}.npy")
    refused("ced", "do not belong together")


def test_the_pieces_of_a_folder_are_its_own():
    (unpack("lstm") / "subwords.model").unlink()
    Path("lstm/subwords.model").symlink_to(unpack("subwords").resolve())
    with pytest.raises(FsmtError, match="leads out"):
        use("subwords", "-m", "lstm")
