"""Small SVG charts for the manual, with nothing to install."""

import math
from dataclasses import dataclass
from html import escape

BLUE, ORANGE, GREY = "#2166ac", "#d6604d", "#777777"


@dataclass(frozen=True)
class Panel:
    title: str
    series: dict[str, list[tuple[float, float]]]
    reference: tuple[str, float]  # a level line


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def _line(points: list[tuple[float, float]], colour: str, width: float = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _picture(width: int, height: int, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
                      'font-family="sans-serif" font-size="12">',
                      f'<rect width="{width}" height="{height}" fill="white"/>', *parts, "</svg>", ""])


def _ticks(most: float) -> list[float]:
    """Round numbers from 0 to just beyond `most`."""
    unit = 10 ** math.floor(math.log10(most / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if most / (unit * factor) <= 6)
    return [step * n for n in range(math.ceil(most / step) + 1)]


def _panel(panel: Panel, left: int, across: str) -> list[str]:
    points = [point for series in panel.series.values() for point in series]
    xs, ys = _ticks(max(x for x, _ in points)), _ticks(max(y for _, y in points))

    def place(x: float, y: float) -> tuple[float, float]:
        return left + 50 + 320 * x / xs[-1], 240 - 210 * y / ys[-1]

    parts = [_text(left + 210, 18, panel.title), _text(left + 210, 274, across)]
    for y in ys:
        parts += [_line([place(0, y), place(xs[-1], y)], "#e5e5e5"), _text(left + 44, place(0, y)[1] + 4, f"{y:g}", "end")]
    parts += [_text(place(x, 0)[0], 256, f"{x:g}") for x in xs]
    label, level = panel.reference
    lines = [*zip(panel.series.items(), (BLUE, ORANGE)), ((label, [(0, level), (xs[-1], level)]), GREY)]
    for row, ((name, series), colour) in enumerate(lines):
        parts += [_line([place(*point) for point in series], colour, 2), _text(left + 58, 46 + 16 * row, name, "start", colour)]
    return parts


def line_chart(panels: list[Panel], across: str) -> str:
    return _picture(400 * len(panels), 285, [part for n, panel in enumerate(panels) for part in _panel(panel, 400 * n, across)])


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    """Bars to either side of 1, on a logarithmic scale."""
    low, high = math.floor(math.log2(min(1, *ratios.values()))), math.ceil(math.log2(max(2, *ratios.values())))
    bottom = 34 + 16 * len(ratios)

    def place(ratio: float) -> float:
        return 130 + 460 * (math.log2(ratio) - low) / (high - low)

    parts = [_text(360, 18, title)]
    for power in range(low, high + 1):
        x = place(2 ** power)
        parts += [_line([(x, 30), (x, bottom)], GREY if power == 0 else "#e5e5e5"), _text(x, bottom + 16, f"{2 ** power:g}×")]
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda entry: -entry[1])):
        y = 40 + 16 * row
        parts += [_text(120, y + 4, name, "end"), _line([(place(1), y), (place(ratio), y)], BLUE if ratio >= 1 else ORANGE, 11)]
    return _picture(620, bottom + 26, parts)
