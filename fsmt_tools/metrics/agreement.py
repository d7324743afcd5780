"""How well a scorer agrees with human ratings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from fsmt_tools.formality.language import check_language
from fsmt_tools.formality.scorer import Scorer
from fsmt_tools.formality.tables import Ratings


def spearman(first: NDArray[Any], second: NDArray[Any]) -> float | None:
    """None where either side is constant, so that there is no order to compare."""
    return float(spearmanr(first, second)[0]) if np.ptp(first) and np.ptp(second) else None


def agreement(scorer: Scorer, ratings: Ratings) -> dict[str, Any]:
    """Figures for all texts, and under `genres` for each genre. RMSE is on the scale -1 to 1."""
    check_language(ratings.texts[:: len(ratings.texts) // 200 + 1], scorer.language)
    scores, genres = scorer.score(ratings.texts), np.array(ratings.genres)
    lengths = np.array([len(text) for text in ratings.texts])

    def figures(chosen: NDArray[np.bool_]) -> dict[str, Any]:
        wanted = ratings.values[chosen]
        return {
            "count": len(wanted),
            "spearman": spearman(scores[chosen], wanted),
            "length_spearman": spearman(lengths[chosen], wanted),
            "rmse": float(np.sqrt(np.mean((scores[chosen] - wanted) ** 2))),
        }

    by_genre = {genre: figures(genres == genre) for genre in sorted(set(ratings.genres) - {""})}
    return {**figures(np.ones(len(scores), bool)), "genres": by_genre, "scales": ratings.scales}


def as_table(report: dict[str, Any]) -> list[str]:
    rows = [*report["genres"].items(), ("all", report)]
    width = max(len(name) for name in ["genre", *report["genres"]])
    lines = [f"{'genre':{width}}{'count':>8}{'Spearman':>10}{'length':>10}{'RMSE':>10}"]
    for name, row in rows:
        numbers = (row[key] for key in ("spearman", "length_spearman", "rmse"))
        cells = "".join(f"{'-' if n is None else format(n, '.3f'):>10}" for n in numbers)
        lines.append(f"{name:{width}}{row['count']:8}{cells}")
    scales = ", ".join(dict.fromkeys(f"{low:g} to {high:g}" for low, high in report["scales"]))
    return [*lines, f"length is the Spearman of length alone; RMSE takes {scales} as -1 to 1"]
