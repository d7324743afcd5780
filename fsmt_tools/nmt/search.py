"""Batched beam search over any stepper."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.stepper import Choices, Stepper
from fsmt_tools.text.subwords import END, PAD, START

_LOOP = 3  # a run of three pieces may come this often before it counts as a loop


class Step(NamedTuple):
    """What a hook sees before each piece is chosen."""

    source: Tensor  # [sentences, length], padded, of the sentences that are still unfinished
    prefixes: Tensor  # [sentences, beam, pieces so far]
    pieces: Tensor  # [columns], the piece that each column stands for
    log_probabilities: Tensor  # [sentences, beam, columns]


# Returns scores that broadcast to [sentences, beam, columns], to be added to the model's.
Hook = Callable[[Step], Tensor]


class Hypothesis(NamedTuple):
    pieces: list[int]  # without the end of the sentence
    total: float  # the log probability, the end included, and all that hooks added
    score: float  # the total over the length to the power of the length penalty


@torch.inference_mode()
def beam_search(
    stepper: Stepper,
    source: Tensor,
    choices: Choices,
    settings: SearchSettings,
    hooks: Sequence[Hook] = (),
) -> list[list[Hypothesis]]:
    """The best hypotheses, best first, for each row of `source` [sentences, length].

    Every limit and every decision to stop is a sentence's own, so batching changes nothing.
    """
    beam, power = max(settings.beam, settings.nbest), settings.length_penalty
    count, device = len(source), source.device
    limits = _limits(source, settings)  # [sentences]
    repeats = _most_repeats(source).clamp(min=_LOOP)
    is_end = choices.pieces == END  # [columns]
    state = stepper.start(source, choices)

    results: list[list[Hypothesis]] = [[] for _ in range(count)]
    owners = torch.arange(count, device=device)
    prefixes = source.new_full((count, 1, 1), START)  # [sentences, beam, 1 + pieces so far]
    totals = torch.zeros(count, 1, device=device)  # [sentences, beam]
    ended = _Ended(count, beam, max(limits.tolist()), device)
    shortest_limit = int(limits.min())

    while True:
        written = prefixes.shape[2] - 1
        scores, state = stepper.step(state, prefixes[:, :, -1])
        step = Step(source, prefixes[:, :, 1:], choices.pieces, scores)
        for hook in hooks:
            scores = scores + hook(step)
        if written < settings.min_length:
            scores.masked_fill_(is_end, -math.inf)
        if written >= shortest_limit:
            scores.masked_fill_((limits <= written)[:, None, None] & ~is_end, -math.inf)

        # Enough candidates for a full beam even if each hypothesis both ends and loops.
        scores = scores.add_(totals[:, :, None]).flatten(1)  # [sentences, beam * columns]
        totals, best = scores.topk(min(3 * beam, scores.shape[1]))  # [sentences, candidates]
        parents, pieces = best // len(is_end), choices.pieces[best % len(is_end)]
        prefixes = torch.cat([_pick(prefixes, parents), pieces[:, :, None]], 2)

        ending = torch.where(pieces == END, totals, -math.inf)[:, :beam]
        ended.add(ending / (written + 1) ** power, prefixes[:, :beam, 1:-1])
        dead = pieces == END
        if settings.stop_loops and written > _LOOP:
            dead |= _final_repeats(prefixes) > repeats[:, None]
        totals, kept = totals.masked_fill(dead, -math.inf).topk(min(beam, totals.shape[1]))
        prefixes, parents = _pick(prefixes, kept), parents.gather(1, kept)

        # Done when a beam's worth has ended and the best of them leads the search...
        lead = totals[:, 0]
        done = ended.scores[:, -1].isfinite() & (
            ended.scores[:, 0] >= lead / (written + 1) ** power
        )
        # ...or when no continuation could catch up, which needs totals that only fall.
        ceiling = lead if hooks else lead / (limits + 1) ** power
        done |= ceiling.isinf() if hooks else ended.scores[:, settings.nbest - 1] >= ceiling
        done |= limits <= written

        going = None
        if done.any():
            for owner, found in zip(owners[done].tolist(), ended.take(done, power), strict=True):
                results[owner] = found[: settings.nbest]
            if done.all():
                return results
            going = (~done).nonzero()[:, 0]
            ended.keep(going)
            source, limits, repeats, owners, prefixes, totals, parents = (
                x[going] for x in (source, limits, repeats, owners, prefixes, totals, parents)
            )
        state = stepper.select(state, parents, going)


class _Ended:
    """Each sentence's best finished hypotheses, best first."""

    def __init__(self, count: int, beam: int, longest: int, device: torch.device) -> None:
        self.scores = torch.full((count, beam), -math.inf, device=device)
        self._pieces = torch.full((count, beam, longest), PAD, device=device)

    def add(self, scores: Tensor, pieces: Tensor) -> None:
        room = self._pieces.shape[2] - pieces.shape[2]
        pieces = torch.cat([self._pieces, torch.nn.functional.pad(pieces, (0, room), value=PAD)], 1)
        self.scores, best = torch.cat([self.scores, scores], 1).topk(self.scores.shape[1])
        self._pieces = _pick(pieces, best)

    def keep(self, sentences: Tensor) -> None:
        self.scores, self._pieces = self.scores[sentences], self._pieces[sentences]

    def take(self, sentences: Tensor, power: float) -> list[list[Hypothesis]]:
        def hypothesis(padded: list[int], score: float) -> Hypothesis:
            pieces = [piece for piece in padded if piece != PAD]
            return Hypothesis(pieces, score * (len(pieces) + 1) ** power, score)

        rows = zip(self._pieces[sentences].tolist(), self.scores[sentences].tolist(), strict=True)
        return [
            [hypothesis(p, score) for p, score in zip(*row, strict=True) if score > -math.inf]
            for row in rows
        ]


def _limits(source: Tensor, settings: SearchSettings) -> Tensor:
    lengths = (source != PAD).sum(1)
    if settings.max_length is not None:
        return torch.full_like(lengths, settings.max_length)
    return (2 * lengths + 10).clamp(min=settings.min_length)


def _pick(rows: Tensor, places: Tensor) -> Tensor:
    """[sentences, beam, length] at [sentences, places]."""
    return rows.gather(1, places[:, :, None].expand(-1, -1, rows.shape[2]))


def _final_repeats(pieces: Tensor) -> Tensor:
    """How often each row's last three pieces occur in it."""
    runs = pieces.unfold(-1, 3, 1)  # [sentences, candidates, runs, 3]
    return (runs == runs[..., -1:, :]).all(-1).sum(-1)


def _most_repeats(source: Tensor) -> Tensor:
    """How often each source repeats its commonest word; its translation may do as much."""
    same = (source[:, :, None] == source[:, None, :]) & (source != PAD)[:, :, None]
    return same.sum(2).amax(1)
