"""The report of `fsmt-contrast`, for programs and for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fsmt_tools.metrics.contrast import Contrast, Example

if TYPE_CHECKING:
    from fsmt_tools.metrics.matched import Matched


def _examples(examples: Sequence[Example], name: str) -> list[dict[str, Any]]:
    return [
        {name: value, "file": r.file, "line": r.line, "informal": r.informal, "formal": r.formal}
        for value, r in examples
    ]


def as_record(
    contrast: Contrast, scorer: str | None, language: str | None, matched: Mapping[str, "Matched"]
) -> dict[str, Any]:
    """What JSON can hold. `meaning` and `matched` are there only if they were measured."""
    record = {"scorer": scorer, "language": language, **vars(contrast)}
    record["most_different"] = _examples(contrast.most_different, "gap")
    if meaning := record.pop("meaning"):
        least_similar = _examples(meaning.least_similar, "similarity")
        record["meaning"] = vars(meaning) | {"least_similar": least_similar}
    if matched:
        record["matched"] = {register: vars(result) for register, result in matched.items()}
    return record


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"


def _figures(record: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Name, value and remark."""
    yield "lines", str(record["lines"]), ""
    yield "changed", _share(record["changed"]), "of lines"
    yield "reworded", _share(record["reworded"]), "of lines, beyond case and punctuation"
    yield "unshared tokens", _share(record["unshared_tokens"]), "are not in both outputs"
    yield "length ratio", _number(record["length_ratio"]), "informal words over formal words"
    if record["gap"] is not None:
        ends = " to ".join(map(_number, record["gap_interval"] or ()))
        yield "gap", _number(record["gap"]), ends and f"95% interval {ends}"
        backwards = f"of changed lines; {_share(record['reversed'])} reversed"
        yield "ordered", _share(record["ordered"]), backwards if record["changed"] else ""
        scorer = f"by the scorer {record['scorer']} ({record['language']})"
        yield "informal score", _number(record["informal_score"]), scorer
        yield "formal score", _number(record["formal_score"]), ""
    if meaning := record.get("meaning"):
        yield "meaning", _number(meaning["similarity"]), f"by {meaning['model']}"
        yield "  changed lines", _number(meaning["changed_similarity"]), ""
        for register in "informal", "formal":
            if (value := meaning[f"source_{register}"]) is not None:
                yield f"  {register}, source", _number(value), ""
    for register, result in record.get("matched", {}).items():
        yield f"{register} accuracy", _share(result["accuracy"]), "of covered lines"
        yield "  coverage", _share(result["coverage"]), "of lines"
        yield "  BLEU", f"{result['bleu']:.2f}", result["signature"]


def as_text(record: Mapping[str, Any]) -> list[str]:
    lines = [f"{name:18}{value:>8}  {remark}".rstrip() for name, value, remark in _figures(record)]
    for title, name, examples in (
        ("Most different in formality", "gap", record["most_different"]),
        ("Least alike in meaning", "similarity", record.get("meaning", {}).get("least_similar")),
    ):
        lines += ["", title] if examples else []
        for example in examples or ():
            lines += [
                f"{example['file']}:{example['line']}: {name} {_number(example[name])}",
                f"  informal  {example['informal']}",
                f"  formal    {example['formal']}",
            ]
    return lines
