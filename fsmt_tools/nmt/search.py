"""Batched beam search over any stepper."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from fsmt_tools.nmt.settings import SearchSettings
from fsmt_tools.nmt.steering import Steering
from fsmt_tools.nmt.stepper import Choices, Stepper
from fsmt_tools.text.subwords import END, PAD, START

_GROUP, _GRACE, _MERGE = 32, 2, 2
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
    total: float  # the log probability, the end included, and all that hooks and steering added
    score: float  # the total over the length to the power of the length penalty


@torch.inference_mode()
def beam_search(
    stepper: Stepper,
    source: Tensor,
    choices: Choices,
    settings: SearchSettings,
    hooks: Sequence[Hook] = (),
    steering: Steering | None = None,
) -> list[list[Hypothesis]]:
    """The best hypotheses, best first, for each row of `source` [sentences, length].

    Every limit and every decision to stop is a sentence's own, so batching changes nothing.
    """
    beam, power = max(settings.beam, settings.nbest), settings.length_penalty
    count, device = len(source), source.device
    limits = _limits(source, settings)  # [sentences]
    repeats = _most_repeats(source).clamp(min=_LOOP)
    is_end = choices.pieces == END  # [columns]
    end = is_end.nonzero()[:, 0]
    state = stepper.start(source, choices)

    results: list[list[Hypothesis]] = [[] for _ in range(count)]
    owners = torch.arange(count, device=device)
    prefixes = source.new_full((count, 1, 1), START)  # [sentences, beam, 1 + pieces so far]
    totals = torch.zeros(count, 1, device=device)  # [sentences, beam]
    standing = torch.zeros_like(totals)  # with the steering
    ended = _Ended(count, beam, max(limits.tolist()), device)
    shortest_limit, live = int(limits.min()), None
    prune = None if hooks else settings.prune

    while True:
        written = prefixes.shape[2] - 1
        scores, state = stepper.step(state, prefixes[:, :, -1], live)
        step = Step(source, prefixes[:, :, 1:], choices.pieces, scores)
        for hook in hooks:
            scores = scores + hook(step)
        scores = scores.view(-1, len(is_end))  # [live hypotheses, columns]
        if written < settings.min_length:
            scores.index_fill_(1, end, -math.inf)
        if written >= shortest_limit:
            full = (limits <= written).repeat_interleave(totals.shape[1])
            full = (full if live is None else full[live]).nonzero()[:, 0]
            scores[full] = scores[full].masked_fill_(~is_end, -math.inf)

        # Enough candidates for a full beam even if each hypothesis both ends and loops.
        scores, columns = (_spread(x, totals, live) for x in _top(scores, 3 * beam))
        if steering:
            scores.masked_fill_(scores < scores[:, :, :1] - steering.reach, -math.inf)
        scores = scores.add_(totals[:, :, None]).flatten(1)  # [sentences, beam * each one's best]
        totals, best = scores.topk(min(3 * beam, scores.shape[1]))  # [sentences, candidates]
        parents = best // columns.shape[2]
        pieces = choices.pieces[columns.flatten(1).gather(1, best)]
        prefixes = torch.cat([_pick(prefixes, parents), pieces[:, :, None]], 2)
        standing = standing.gather(1, parents)
        if settings.no_repeat or steering:
            if steering:
                rewards, standing = steering(prefixes, totals, standing)
                totals = totals + rewards
            if 0 < settings.no_repeat <= written:
                totals.masked_fill_(_final_repeats(prefixes, settings.no_repeat) > 1, -math.inf)
            totals, best = totals.sort(descending=True, stable=True)
            prefixes, parents, standing = (_pick(x, best) for x in (prefixes, parents, standing))
            pieces = prefixes[:, :, -1]

        ending = torch.where(pieces == END, totals, -math.inf)[:, :beam]
        ended.add(ending / (written + 1) ** power, prefixes[:, :beam, 1:-1])
        dead = pieces == END
        if settings.stop_loops and written > _LOOP:
            dead |= _final_repeats(prefixes, 3) > repeats[:, None]
        if prune:
            # Whatever has ended is compared as it would stand at this length.
            best_ended = ended.scores[:, :1] * (written + 1) ** power
            dead |= totals < torch.maximum(totals[:, :1], best_ended) - prune
            dead |= _overtaken(prefixes, dead)
        totals, kept = totals.masked_fill(dead, -math.inf).topk(min(beam, totals.shape[1]))
        prefixes, parents, standing = (_pick(x, kept) for x in (prefixes, parents, standing))

        # Done when a beam's worth has ended and the best of them leads the search...
        lead = totals[:, 0]
        done = ended.scores[:, -1].isfinite() & (
            ended.scores[:, 0] >= lead / (written + 1) ** power
        )
        # ...or when no continuation could catch up, which needs totals that only fall.
        if hooks or steering:
            done |= lead.isinf()
        else:
            done |= ended.scores[:, settings.nbest - 1] >= lead / (limits + 1) ** power
        done |= limits <= written
        if prune:  # ...or, in a hurry, when the lead would lose even with its next pieces free.
            done |= ended.scores[:, settings.nbest - 1] >= lead / (written + 1 + _GRACE) ** power

        going = None
        if done.any():
            for owner, found in zip(owners[done].tolist(), ended.take(done, power), strict=True):
                results[owner] = found[: settings.nbest]
            if done.all():
                return results
            going = _close_ranks(done)
            ended.keep(going)
            source, limits, repeats, owners, prefixes, totals, parents, standing = (
                x[going]
                for x in (source, limits, repeats, owners, prefixes, totals, parents, standing)
            )
        if prune:
            live = (totals > -math.inf).flatten().nonzero()[:, 0]
        state = stepper.select(state, parents, going)


@torch.inference_mode()
def rescore(
    stepper: Stepper,
    source: Tensor,
    choices: Choices,
    targets: list[list[list[int]]],
    settings: SearchSettings,
) -> list[list[Hypothesis]]:
    """Each sentence's given translations, scored as the search would score them."""
    width, length = max(map(len, targets)), max(len(one) for own in targets for one in own) + 1
    wanted = torch.full((len(source), width, length), PAD)
    for sentence, own in enumerate(targets):
        for place, pieces in enumerate(own):
            wanted[sentence, place, : len(pieces) + 1] = torch.tensor([*pieces, END])
    wanted = wanted.to(source.device)
    columns = torch.searchsorted(choices.pieces, wanted).flatten(0, 1)  # [hypotheses, length]
    totals, previous = (
        torch.zeros(len(columns), device=source.device),
        source.new_full(wanted.shape[:2], START),
    )
    state = stepper.select(stepper.start(source, choices), torch.zeros_like(previous), None)
    for place in range(length):
        live = (wanted[:, :, place] != PAD).flatten().nonzero()[:, 0]
        scores, state = stepper.step(state, previous, live)
        totals[live] += scores.gather(1, columns[live, place, None])[:, 0]
        previous = wanted[:, :, place]
    power = settings.length_penalty
    return [
        [Hypothesis(one, t, t / (len(one) + 1) ** power) for one, t in zip(own, row, strict=False)]
        for own, row in zip(targets, totals.view(-1, width).tolist(), strict=True)
    ]


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's best scores and their columns. A maximum is far quicker to find than a top few,
    so the best groups of columns are found first."""
    rows, columns = scores.shape
    groups = columns // _GROUP
    if groups < 8 * count or not scores.is_cpu:
        return scores.topk(min(count, columns))
    best = scores[:, : groups * _GROUP].view(rows, _GROUP, groups).amax(1).topk(count).indices
    members = (best[:, :, None] + torch.arange(0, groups * _GROUP, groups)).flatten(1)
    members = torch.cat([members, torch.arange(groups * _GROUP, columns).expand(rows, -1)], 1)
    values, places = scores.gather(1, members).topk(count)
    return values, members.gather(1, places)


def _spread(rows: Tensor, totals: Tensor, live: Tensor | None) -> Tensor:
    """The live hypotheses' rows as [sentences, beam, ...]. The others' totals are -inf already."""
    if live is not None:
        rows = rows.new_zeros(totals.numel(), rows.shape[1]).index_copy_(0, live, rows)
    return rows.view(*totals.shape, -1)


def _overtaken(prefixes: Tensor, dead: Tensor) -> Tensor:
    """Candidates that end as a better one does. They will go on alike, and so stay behind."""
    tails = prefixes[:, :, -_MERGE:]  # [sentences, candidates, pieces]
    return ((tails[:, :, None] == tails[:, None]).all(-1) & ~dead[:, None]).tril(-1).any(-1)


def _close_ranks(done: Tensor) -> Tensor:
    """The unfinished sentences, with the last ones in the places of those that are done."""
    going = (~done).nonzero()[:, 0]
    order = torch.arange(len(going), device=done.device)
    order[done[: len(going)]] = going[going >= len(going)]
    return order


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
        return torch.full_like(lengths, min(settings.max_length, settings.positions))
    return (2 * lengths + 10).clamp(min=settings.min_length).clamp(max=settings.positions)


def _pick(rows: Tensor, places: Tensor) -> Tensor:
    """[sentences, beam] or [sentences, beam, length] at [sentences, places]."""
    if rows.dim() == 3:
        places = places[:, :, None].expand(-1, -1, rows.shape[2])
    return rows.gather(1, places)


def _final_repeats(pieces: Tensor, length: int) -> Tensor:
    """How often the run of this length that ends each row occurs in it."""
    runs = pieces.unfold(-1, length, 1)  # [sentences, candidates, runs, length]
    return (runs == runs[..., -1:, :]).all(-1).sum(-1)


def _most_repeats(source: Tensor) -> Tensor:
    """How often each source repeats its commonest word; its translation may do as much."""
    same = (source[:, :, None] == source[:, None, :]) & (source != PAD)[:, :, None]
    return same.sum(2).amax(1)
