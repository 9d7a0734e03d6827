"""Computes with spans of flight time. A list of spans is in order, and they do not overlap."""

from collections.abc import Sequence

Span = tuple[float, float]
_NEGLIGIBLE_S = 0.005


def subtract(spans: Sequence[Span], holes: Sequence[Span]) -> list[Span]:
    """Returns the parts of the spans that no hole covers, without any under 5 ms."""
    left, index = [], 0
    for start_s, end_s in spans:
        while index < len(holes) and holes[index][0] < end_s:
            left.append((start_s, holes[index][0]))
            start_s = max(start_s, holes[index][1])
            if start_s > end_s:
                break
            index += 1
        left.append((start_s, end_s))
    return [(start_s, end_s) for start_s, end_s in left if end_s - start_s > _NEGLIGIBLE_S]


def overlap_s(spans: Sequence[Span], window: Span) -> float:
    return sum(max(min(end_s, window[1]) - max(start_s, window[0]), 0) for start_s, end_s in spans)


def clock_text(time_s: float, decimals: int = 0) -> str:
    """Formats a time as 1:02:03.4, or as 2:03.4 if it is under an hour."""
    whole, fraction = divmod(int(time_s * 10**decimals + 1e-3), 10**decimals)
    hours, minutes, seconds = whole // 3600, whole // 60 % 60, whole % 60
    text = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text


def intersect(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    """Returns the parts of the spans that the others cover too. Both must be in order."""
    return subtract(spans, subtract(spans, others))
