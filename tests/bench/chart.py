"""Ratios as bars on a logarithmic scale, in colours that read on light and dark pages."""

import math
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 720, 190, 650, 64, 22
INK, MET, MISSED = "#76808c", "#2f81d8", "#d9730d"
TITLE = "The best peer's figure over loopserve's: right of 1x, loopserve is ahead"


@dataclass(frozen=True)
class Bar:
    name: str
    ratio: float
    target: float | None
    missed: bool


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
    )


def upright(x: float, top: float, bottom: float, width: float, opacity: float = 1) -> str:
    style = f'stroke="{INK}" stroke-width="{width}" opacity="{opacity}"'
    return f'<path d="M{x:.1f} {top}V{bottom}" {style}/>'


def draw(groups: dict[str, list[Bar]]) -> str:
    bars = [bar for group in groups.values() for bar in group]
    extent = [0.5, 2, *(bar.ratio for bar in bars), *(bar.target for bar in bars if bar.target)]
    low, high = math.floor(math.log2(min(extent))), math.ceil(math.log2(max(extent)))

    def x_of(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (RIGHT - LEFT)

    shapes, y = [], TOP
    for heading, group in groups.items():
        if group:
            shapes.append(f'<g font-weight="bold">{text(8, y + 15, heading)}</g>')
            y += ROW
        for bar in group:
            start, end = sorted((x_of(1), x_of(bar.ratio)))
            colour = MISSED if bar.missed else MET if bar.target else INK
            size = f'width="{max(end - start, 1):.1f}" height="14"'
            shapes.append(f'<rect x="{start:.1f}" y="{y + 4}" {size} fill="{colour}"/>')
            shapes.append(text(LEFT - 30, y + 15, bar.name, "end"))
            shapes.append(text(WIDTH - 8, y + 15, f"{bar.ratio:.2f}x", "end", colour))
            if bar.target:
                shapes.append(upright(x_of(bar.target), y + 2, y + 20, 3))
            y += ROW

    frame = [f'<g font-weight="bold">{text(8, 20, TITLE)}</g>']
    frame += [text(8, 42, "■ target met", colour=MET), text(120, 42, "■ missed", colour=MISSED)]
    frame += [upright(212, 30, 46, 3), text(222, 42, "target")]
    for power in range(low, high + 1):
        x = x_of(2**power)
        frame.append(upright(x, TOP, y + 4, 1, 0.25 if power else 1))
        frame.append(text(x, y + 20, f"{2**power:g}x", "middle"))
    size = f'width="{WIDTH}" height="{y + 30}" viewBox="0 0 {WIDTH} {y + 30}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f"<title>{TITLE}</title>", *frame, *shapes, "</svg>\n"])
