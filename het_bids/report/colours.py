"""Okabe and Ito's colours, which stay apart under the common kinds of colour blindness."""

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, YELLOW = "#e69f00", "#56b4e9", "#f0e442"
INK, GREY, PALE = "#1d2329", "#79828c", "#dfe3e8"
PALETTE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)

OF_GROUP = {"CON": GREY, "PD": BLUE, "MSA": ORANGE, "MSA-C": VERMILION, "MSA-P": PURPLE}
