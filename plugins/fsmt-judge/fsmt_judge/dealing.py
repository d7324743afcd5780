"""Dealing the questions out to raters: blind, shuffled, swapped and mixed with gold."""

import hashlib
import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from fsmt_judge.protocols import PROTOCOLS, Criterion
from fsmt_judge.study import Question, Row, Series, Study, distinct_questions
from fsmt_tools.errors import FsmtError

MAX_RATERS, MAX_JUDGMENTS = 2_000, 500_000
_SHEET_SIZE = 400  # questions, before gold
_GOLD_SHARE, _LEAST_GOLD = 0.2, 15


@dataclass(frozen=True)
class Plan:
    """None leaves a number to the protocol and the size of the study."""

    protocol: str = "2018"
    seed: int = 1
    raters: int | None = None
    judgments: int | None = None
    gold_count: int | None = None
    ask_identical: bool = False


def deal(series: list[Series], gold: Sequence[Question], plan: Plan) -> Study:
    piles = _piles(series, plan)
    judgments = {
        criterion: plan.judgments or min(criterion.judgments, plan.raters or MAX_RATERS)
        for criterion in piles
    }
    total = sum(judgments[criterion] * len(pile) for criterion, pile in piles.items())
    if total > MAX_JUDGMENTS:
        cause = f"{total:,} judgments, over the limit of {MAX_JUDGMENTS:,}"
        raise FsmtError(cause, "lower --sample or --judgments, or compare fewer systems")
    count = plan.raters or max(*judgments.values(), math.ceil(total / _SHEET_SIZE))
    if count < max(judgments.values()):
        cause = f"{count} raters cannot give {plan.judgments} judgments of a question"
        raise FsmtError(cause, "raise --raters or lower --judgments")

    random = Random(plan.seed)
    hands: list[list[tuple[Question, bool]]] = [[] for _ in range(count)]
    for criterion, pile in piles.items():
        pool = [question for question in gold if question.criterion == criterion.name]
        shares = _share_out(pile, judgments[criterion], count, random)
        for hand, share in zip(hands, shares, strict=True):
            checks = _draw_gold(pool, _gold_count(criterion, len(share), pool, plan), random)
            part = [*_swap_half(share, criterion, random), *_swap_half(checks, criterion, random)]
            hand += random.sample(part, len(part))
    return Study(plan.protocol, plan.seed, series, _label([hand for hand in hands if hand]))


def _piles(series: list[Series], plan: Plan) -> dict[Criterion, list[Question]]:
    """What must be asked."""
    questions = distinct_questions(series)
    piles = {}
    for criterion in PROTOCOLS[plan.protocol].criteria.values():
        always = plan.ask_identical or criterion.identical is None
        own = (question for question in questions if question.criterion == criterion.name)
        if pile := [q for q in own if always or q.first != q.second]:
            piles[criterion] = pile
    if not piles and questions:
        raise FsmtError("the two texts of every pair are the same", "there is nothing to ask")
    if not piles:
        raise FsmtError("fluency is compared between systems", "give two, or add a criterion")
    return piles


def _share_out(
    pile: list[Question], judgments: int, raters: int, random: Random
) -> list[list[Question]]:
    """Each question goes to those with the least to do. Chance settles ties, so teams vary."""
    shares: list[list[Question]] = [[] for _ in range(raters)]
    queue = sorted((0, random.random(), rater) for rater in range(raters))
    for question in random.sample(pile, len(pile)):
        for load, _, rater in [heapq.heappop(queue) for _ in range(judgments)]:
            shares[rater].append(question)
            heapq.heappush(queue, (load + 1, random.random(), rater))
    return shares


def _gold_count(criterion: Criterion, questions: int, pool: list[Question], plan: Plan) -> int:
    if not questions or plan.gold_count == 0:
        return 0
    if len(pool) < (plan.gold_count or 1):
        cause = f"there are {len(pool)} gold questions for {criterion.name}"
        raise FsmtError(cause, "give more with --gold, or lower --gold-count")
    return plan.gold_count or min(len(pool), max(_LEAST_GOLD, round(_GOLD_SHARE * questions)))


def _draw_gold(pool: list[Question], count: int, random: Random) -> list[Question]:
    """With each answer as common as in the pool, so that one answer given always cannot pass."""
    by_answer = sorted(random.sample(pool, len(pool)), key=lambda question: question.gold or 0)
    return [by_answer[(2 * n + 1) * len(pool) // (2 * count)] for n in range(count)]


def _swap_half(
    questions: list[Question], criterion: Criterion, random: Random
) -> Iterator[tuple[Question, bool]]:
    """Every other one of a random order, so that a rater's liking for one side cancels out."""
    for place, question in enumerate(questions, random.randrange(2)):
        yield question, criterion.symmetric and place % 2 == 1


def _label(hands: list[list[tuple[Question, bool]]]) -> dict[str, list[Row]]:
    """An id tells the key its study, rater and row, and tells a rater nothing."""
    study = hashlib.sha256(repr(hands).encode()).digest()

    def name(rater: int, place: int) -> str:
        # The letter keeps a spreadsheet from reading a number.
        return "q" + hashlib.blake2s(f"{rater} {place}".encode(), key=study).hexdigest()[:14]

    return {
        f"rater-{rater:0{len(str(len(hands)))}}": [
            Row(name(rater, place), *asked) for place, asked in enumerate(hand)
        ]
        for rater, hand in enumerate(hands, 1)
    }
