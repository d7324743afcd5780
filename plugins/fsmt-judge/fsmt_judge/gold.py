"""Gold questions, whose answers are known and so test the raters."""

from pathlib import Path

from fsmt_judge.protocols import PROTOCOLS
from fsmt_judge.study import Question
from fsmt_judge.systems import check_length
from fsmt_judge.tables import read_table
from fsmt_tools.errors import FsmtError
from fsmt_tools.metrics.outputs import bare

BUILT_IN = Path(__file__).with_name("gold.tsv")

_COMPARED = {"a": 1, "n": 0, "b": -1}
_SIDES = {"formality": _COMPARED, "fluency": _COMPARED, "meaning": {"same": 1, "different": -1}}


def read_gold(path: str, encoding: str, protocol: str) -> list[Question]:
    """The file's questions, in the forms in which `protocol` asks them."""
    questions: list[Question] = []
    remedy = "head the columns criterion, answer, A and B"
    for file, line, cells in read_table(path, encoding, ["criterion", "answer", "a", "b"], remedy):
        name, answer = cells["criterion"].casefold(), cells["answer"].casefold()
        first, second = bare(cells["a"]), bare(cells["b"])
        if name not in _SIDES:
            cause = f"{name[:30]!r} is not a criterion"
            raise FsmtError(cause, "write formality, fluency or meaning", file, line)
        if answer not in _SIDES[name]:
            remedy = "write same or different" if name == "meaning" else "write A, B or N"
            raise FsmtError(f"{answer[:30]!r} is no gold answer for {name}", remedy, file, line)
        if not (first and second):
            raise FsmtError("a sentence is missing", "complete the row or delete it", file, line)
        check_length([first, second], file, line)
        questions += _recast(Question(name, first, second, _SIDES[name][answer]), protocol)
    return list(dict.fromkeys(questions))


def _recast(question: Question, protocol: str) -> list[Question]:
    name, first, second, side = question
    if name == "meaning":
        return [question if protocol == "2018" else question._replace(criterion="adequacy")]
    if side == -1:  # the better one first, so that swapping every other row balances the answers
        first, second, side = second, first, 1
    if PROTOCOLS[protocol].criteria[name].slider:
        return [Question(name, "", first, 1), Question(name, "", second, -1)] if side else []
    return [Question(name, first, second, side)]
