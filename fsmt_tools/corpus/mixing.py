"""The training sets of Niu, Rao and Carpuat (2018), sections 3.1 and 3.3."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from fsmt_tools.corpus.spool import Spool, shuffled
from fsmt_tools.errors import FsmtError
from fsmt_tools.streams import Batch
from fsmt_tools.text.records import pairs
from fsmt_tools.text.tags import FORMAL, INFORMAL, UNTAGGED, split_tag


class Mixture:
    """Transfer and bilingual pairs, which wait on disk until their numbers are known."""

    def __init__(self, scheme: str) -> None:
        """The scheme is `tag-style`, `style` or `random`."""
        self._scheme = scheme
        self.transfer = Spool()
        self._bilingual = {tag: Spool() for tag in (FORMAL, INFORMAL, UNTAGGED)}
        self.incomplete = 0  # pairs of either kind that had a blank side
        self.saw_tags = False

    def close(self) -> None:
        for spool in self.transfer, *self._bilingual.values():
            spool.close()

    def add_rewrites(self, batches: Iterable[Batch]) -> None:
        """Each `informal<TAB>formal` pair in both directions, under the tag of its target."""
        for batch in batches:
            lines = []
            for index, tag, informal, formal in self._complete(batch):
                if tag or split_tag(formal)[0]:
                    remedy = "give informal<TAB>formal, and both directions are made from it"
                    raise batch.error(index, "the rewrite has a tag already", remedy)
                lines += [f"{FORMAL} {informal}\t{formal}", f"{INFORMAL} {formal}\t{informal}"]
            self.transfer.add(lines)
        if not self.transfer.count:
            raise FsmtError("no rewrites in the transfer data", "give informal<TAB>formal pairs")

    def add_bilingual(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            groups: dict[str, list[str]] = {tag: [] for tag in self._bilingual}
            for _, tag, source, target in self._complete(batch):
                self.saw_tags |= bool(tag)
                start = f"{tag} " if tag and self._scheme == "tag-style" else ""
                group = UNTAGGED if self._scheme == "random" else tag
                groups[group].append(f"{start}{source}\t{target}")
            for tag, lines in groups.items():
                self._bilingual[tag].add(lines)

    def _complete(self, batch: Batch) -> Iterator[tuple[int, str, str, str]]:
        for index, (first, second) in enumerate(pairs(batch)):
            tag, first = split_tag(first)
            if first.strip() and second.strip():
                yield index, tag, first, second
            else:
                self.incomplete += 1

    @property
    def offered(self) -> int:
        """The number of bilingual pairs read."""
        return sum(spool.count for spool in self._bilingual.values())

    def _pools(self) -> list[Spool]:
        """What the bilingual half is drawn from, in equal shares."""
        by_style = self._scheme == "tag-style" or self._scheme == "style" and self.saw_tags
        return [self._bilingual[tag] for tag in ((FORMAL, INFORMAL) if by_style else [UNTAGGED])]

    def choose_k(self, wanted: int | None) -> int:
        """That k if the bilingual pairs suffice for it, or without one the largest that they do."""
        pools = self._pools()
        share = self.transfer.count // len(pools)
        most = min(pool.count for pool in pools) // share
        k = max(1, most) if wanted is None else wanted
        if k <= most:
            return k
        if not self.offered:
            raise FsmtError("no bilingual pairs", "give some, or -k 0 for the transfer data alone")
        needed, remedy = f"k = {k} needs {k * share} bilingual pairs", "give more pairs"
        if len(pools) > 1:
            needed += " under each tag"
            remedy = f"select them with fsmt-tag --top {k * share}"
        found = " and ".join(
            f"{pool.count} {tag}".strip() for tag, pool in self._bilingual.items() if pool in pools
        )
        raise FsmtError(f"{needed}, but got {found}", remedy + f", or use -k {most}" * (most > 0))

    def mixed(self, k: int, seed: int) -> Iterator[list[str]]:
        """kn bilingual pairs and k copies of the n transfer pairs, or for k = 0 one, shuffled."""
        rng = np.random.default_rng(seed)
        pools, copies = self._pools(), max(1, k)
        share = k * self.transfer.count // len(pools)
        size = copies * self.transfer.size + sum(p.size * share // max(1, p.count) for p in pools)
        parts: list[Iterable[list[str]]] = [self.transfer] * copies
        parts += [pool.sample(share, rng) for pool in pools]
        return shuffled(chain.from_iterable(parts), size, rng)
