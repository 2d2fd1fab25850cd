"""Draws when old pods went, and when requests failed, as SVG."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape

LEFT, PLOT, RIGHT, TOP, ROW = 250, 480, 110, 58, 40
POD, FAILURE, INK = "#3b7ea1", "#d1495b", "#333"


@dataclass
class Measured:
    """In seconds: how long downloads took, and the rest since the deletion of a pod."""

    requests: int = 0
    downloads: list[float] = field(default_factory=list)
    pods_gone: list[float] = field(default_factory=list)
    failures: list[float] = field(default_factory=list)


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def draw(rows: Mapping[str, Measured]) -> str:
    latest = max(time for row in rows.values() for time in row.pods_gone + row.failures)
    seconds = 5 * math.ceil(latest / 5)
    scale, bottom = PLOT / seconds, TOP + ROW * len(rows)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(
            LEFT, 20, "Each line is one old pod, from its deletion until it is gone.", colour=POD
        ),
        _text(LEFT, 38, "Each tick is one failed request.", colour=FAILURE),
    ]
    for second in range(0, seconds + 1, 5):
        x = LEFT + second * scale
        parts.append(f'<path d="M{x:.0f} {TOP - 6}V{bottom}" stroke="#ddd"/>')
        parts.append(_text(x, bottom + 16, f"{second} s", "middle"))
    for number, (name, row) in enumerate(rows.items()):
        y = TOP + ROW * number
        pitch = 20 / len(row.pods_gone)
        pods = (
            f"M{LEFT} {y + i * pitch:.1f}h{gone * scale:.0f}"
            for i, gone in enumerate(sorted(row.pods_gone))
        )
        ticks = sorted({round(LEFT + time * scale) for time in row.failures})
        parts += [
            _text(LEFT - 10, y + 15, name, "end"),
            f'<path d="{"".join(pods)}" stroke="{POD}" stroke-width="1.4"/>',
            f'<path d="{"".join(f"M{x} {y + 22}v8" for x in ticks)}" stroke="{FAILURE}"/>',
            _text(
                LEFT + PLOT + 12,
                y + 15,
                f"{len(row.failures):,} failed",
                colour=FAILURE if ticks else INK,
            ),
        ]
    size = f'viewBox="0 0 {LEFT + PLOT + RIGHT} {bottom + 28}"'
    font = 'font-family="sans-serif" font-size="13"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )
