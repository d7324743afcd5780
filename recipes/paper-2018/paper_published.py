"""The figures that Niu, Rao and Carpuat (2018) print."""

# Table 1, in BLEU: to formal in E&M and F&R, and then to informal.
TRANSFER_COLUMNS = [f"{d} → {style}" for style in ("formal", "informal") for d in ("E&M", "F&R")]
RAO_AND_TETREAULT = {
    "PBMT": (68.22, 72.94, 33.54, 32.64),
    "NMT Baseline": (58.80, 68.28, 30.57, 36.71),
    "NMT Combined": (68.41, 74.22, 33.56, 35.03),
}
TRANSFER = {
    "uni": (65.34, 71.28, 32.36, 36.23),
    "bi": (66.30, 71.97, 34.00, 36.33),
    "combined": (69.20, 73.52, 35.44, 37.72),
    "ensemble": (71.36, 74.49, 36.18, 38.34),
    "tag-style": (72.13, 75.37, 38.04, 39.09),
}
# Table 4, in BLEU: to formal and to informal.
TRANSLATION = {
    "constraint": (27.15, 26.70),
    "tag-style": (25.02, 25.20),
    "style": (23.25, 23.41),
    "random": (25.24, 25.14),
    "pbmt": (29.12, 29.02),
}
# Table 2: how far MultiTask-random's two translations differ in formality, to people, from 0 to 2.
HUMAN_DIFFERENCE = 0.32
