"""Formality tags: a leading `<F> ` or `<I> `."""

FORMAL, INFORMAL, UNTAGGED = "<F>", "<I>", ""
BY_NAME = {"formal": FORMAL, "informal": INFORMAL}
LEVELS = {INFORMAL: -1.0, UNTAGGED: 0.0, FORMAL: 1.0}

_STARTS = ("<F> ", "<I> ", FORMAL, INFORMAL)


def split_tag(text: str) -> tuple[str, str]:
    """The tag and the rest. A tag with nothing after it counts, as editors trim the space."""
    return (text[:3], text[4:]) if text[:4] in _STARTS else (UNTAGGED, text)


def with_tag(tag: str, record: str) -> str:
    """The record under `tag` in place of any tag that it had. A blank record stays blank."""
    if record[:1] == "<":
        source, tab, rest = record.partition("\t")
        record = split_tag(source)[1] + tab + rest
    return f"{tag} {record}" if tag and record.strip() else record


def all_with_tag(tag: str, records: list[str]) -> list[str]:
    """`with_tag` for each, sparing the call for those that plainly start with their text."""
    start = f"{tag} "
    return [start + one if one[:1].isalnum() else with_tag(tag, one) for one in records]


def describe(tags: set[str]) -> str:
    return " and ".join(tag or "untagged" for tag in sorted(tags, key=lambda t: (not t, t)))
