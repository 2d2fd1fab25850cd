"""The matrix as one SVG picture: in each cell, a bar for the sleep and one for ebbtide."""

import textwrap
from html import escape
from statistics import mean
from typing import NamedTuple

from one_stop import Result

LEFT, TOP, WIDTH, HEIGHT = 112, 52, 124, 36
TITLE_HEIGHT = 28
PIXELS_PER_SECOND = 3.5
GREY, BLUE, RED, INK = "#a9b1ba", "#1f6feb", "#c62828", "#24292f"


class Stops(list[Result]):
    @property
    def sent(self) -> int:
        return sum(stop.sent for stop in self)

    @property
    def lost(self) -> int:
        return sum(stop.lost for stop in self)

    @property
    def mean(self) -> float:
        return mean(stop.seconds for stop in self)

    def count_of(self, lossy: bool, verdict: str | None = None) -> int:
        return sum((stop.lost > 0) == lossy and verdict in (None, stop.verdict) for stop in self)


class Cell(NamedTuple):
    sleep: Stops
    ebbtide: Stops


Panel = dict[tuple[str, str], Cell]
"""By server and kind of traffic."""


def text(x: float, y: float, words: str, colour: str = INK, weight: str = "normal") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" fill="{colour}" font-weight="{weight}">{escape(words)}</text>'
    )


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def bar(x: int, y: int, stops: Stops, colour: str) -> list[str]:
    length = min(stops.mean, 15) * PIXELS_PER_SECOND
    parts = [box(x, y, length, 12, colour), text(x + length + 3, y + 10, f"{stops.mean:.1f}")]
    if stops.lost:
        parts.append(text(x + length + 30, y + 10, f"{stops.lost} lost", RED, "bold"))
    return parts


def draw_panel(top: int, names: tuple[str, str], cells: Panel) -> list[str]:
    servers, kinds = axes(cells)
    parts = [box(8, top + 10, 24, 12, GREY), text(38, top + 20, names[0])]
    parts += [box(LEFT, top + 10, 24, 12, BLUE), text(LEFT + 30, top + 20, names[1])]
    for column, server in enumerate(servers):
        parts.append(text(LEFT + WIDTH * column, top + TOP - 8, server, weight="bold"))
    for row, kind in enumerate(kinds):
        y = top + TOP + HEIGHT * row
        if row % 2 == 0:
            parts.append(box(0, y, LEFT + WIDTH * len(servers), HEIGHT, "#f3f5f7"))
        for line, words in enumerate(textwrap.wrap(kind, 15)):
            parts.append(text(8, y + 15 + 14 * line, words, weight="bold"))
        for column, server in enumerate(servers):
            x, cell = LEFT + WIDTH * column, cells[server, kind]
            parts += bar(x, y + 5, cell.sleep, GREY) + bar(x, y + 19, cell.ebbtide, BLUE)
    return parts


def axes(cells: Panel) -> list[list[str]]:
    return [list(dict.fromkeys(key[axis] for key in cells)) for axis in range(2)]


def draw(panels: dict[tuple[str, str], Panel]) -> str:
    """One panel below the other. The key of each names its two bars."""
    servers, kinds = axes(next(iter(panels.values())))
    panel_height = TOP + HEIGHT * len(kinds) + 8
    width, height = LEFT + WIDTH * len(servers), TITLE_HEIGHT + panel_height * len(panels)
    title = "Mean seconds to stop, and requests lost in all the stops of a cell"
    parts = [box(0, 0, width, height, "#fff"), text(8, 20, title, weight="bold")]
    for number, (names, cells) in enumerate(panels.items()):
        parts += draw_panel(TITLE_HEIGHT + panel_height * number, names, cells)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    font = 'font-family="Helvetica, Arial, sans-serif" font-size="11"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"]
    )
