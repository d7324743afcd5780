"""Make the student's table of ratings: `paste SCORES TEXTS | python targets.py`.

A variant is more casual than its original by construction, whatever the teacher thinks.
"""

from fsmt_tools.streams import read_lines, writing

MARGIN = 0.06  # for each edit


def main() -> None:
    rows = [line.split("\t") for line in read_lines(["-"])]
    scores = [float(score) for score, *_ in rows]
    lines = []
    for score, (_, original, edits, text) in zip(scores, rows, strict=True):
        capped = min(score, scores[int(original)] - MARGIN * int(edits)) if original else score
        lines.append(f"{min(1, max(-1, capped)):.4f}\t{text}")
    with writing("-") as write:
        write(lines)


if __name__ == "__main__":
    main()
