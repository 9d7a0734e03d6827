"""Gives each class one colour, for the window, clips and reports alike."""

Rgb = tuple[int, int, int]

# Okabe and Ito's hues, bright on any ground, and moved apart for each kind of colour blindness.
_CLASS_COLOURS = ("f0e442", "7abcfa", "d97400", "cf889e", "1cff8d", "ff4bc3", "ff5b52", "918aff")
SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#55606c")
"""Their own hues, for the series of a chart on white paper."""


def class_rgb(class_id: int) -> Rgb:
    red, green, blue = bytes.fromhex(_CLASS_COLOURS[class_id % len(_CLASS_COLOURS)])
    return red, green, blue
