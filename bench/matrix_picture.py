"""The matrix as one SVG picture: in each cell, a bar for `sleep 10` and one for ebbtide."""

import textwrap
from dataclasses import dataclass
from html import escape
from statistics import mean
from typing import NamedTuple

LEFT, TOP, WIDTH, HEIGHT = 96, 92, 150, 46
PIXELS_PER_SECOND = 5
GREY, BLUE, RED, INK = "#a9b1ba", "#1f6feb", "#c62828", "#24292f"


@dataclass(frozen=True)
class Stops:
    sent: int
    failed: int
    seconds: list[float]

    @property
    def mean(self) -> float:
        return mean(self.seconds)


class Cell(NamedTuple):
    sleep: Stops
    ebbtide: Stops

    @property
    def ratio(self) -> float:
        return self.ebbtide.mean / self.sleep.mean


def text(x: float, y: float, words: str, colour: str = INK, weight: str = "normal") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" fill="{colour}" font-weight="{weight}">{escape(words)}</text>'
    )


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def bar(x: int, y: int, stops: Stops, colour: str) -> list[str]:
    length = min(stops.mean, 12) * PIXELS_PER_SECOND
    parts = [box(x, y, length, 12, colour), text(x + length + 4, y + 10, f"{stops.mean:.1f}")]
    if stops.failed:
        parts.append(text(x + length + 34, y + 10, f"{stops.failed} lost", RED, "bold"))
    return parts


def draw(cells: dict[tuple[str, str], Cell]) -> str:
    servers, kinds = (list(dict.fromkeys(key[i] for key in cells)) for i in range(2))
    width, height = LEFT + WIDTH * len(kinds), TOP + HEIGHT * len(servers)
    stops = len(next(iter(cells.values())).sleep.seconds)
    parts = [
        box(0, 0, width, height, "#fff"),
        text(8, 20, f"Mean seconds to stop, and requests lost in {stops} stops", weight="bold"),
        *(box(8, 30, 24, 12, GREY), text(38, 40, "sleep 10")),
        *(box(110, 30, 24, 12, BLUE), text(140, 40, "ebbtide run --preset auto")),
    ]
    for column, kind in enumerate(kinds):
        for line, words in enumerate(textwrap.wrap(kind, 18)):
            parts.append(text(LEFT + WIDTH * column, 68 + 14 * line, words, weight="bold"))
    for row, server in enumerate(servers):
        y = TOP + HEIGHT * row
        if row % 2 == 0:
            parts.append(box(0, y, width, HEIGHT, "#f3f5f7"))
        parts.append(text(8, y + 27, server, weight="bold"))
        for column, kind in enumerate(kinds):
            x, cell = LEFT + WIDTH * column, cells[server, kind]
            parts += bar(x, y + 9, cell.sleep, GREY) + bar(x, y + 25, cell.ebbtide, BLUE)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    font = 'font-family="Helvetica, Arial, sans-serif" font-size="12"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )
