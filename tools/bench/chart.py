"""Draws times as groups of bars, in SVG."""

from html import escape

COLOURS = {"rddfs": "#1f6feb", "DuckDB": "#8c959f", "Polars": "#c9d1d9"}
WIDTH, LEFT, RIGHT, TOP = 720, 100, 120, 40
BAR, GAP = 15, 12


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def draw(title: str, seconds: dict[str, dict[str, float]]) -> str:
    """`seconds` is by workload and then by tool."""
    longest = max((time for times in seconds.values() for time in times.values()), default=1)
    shapes = [text(LEFT, TOP - 16, f"{title} (shorter is better)", 'font-size="15"')]
    y = TOP

    for workload, times in seconds.items():
        shapes.append(text(LEFT - 10, y + BAR * len(times) / 2 + 4, workload, 'text-anchor="end"'))
        for tool, time in times.items():
            length = time / longest * (WIDTH - LEFT - RIGHT)
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 2}" '
                          f'fill="{COLOURS[tool]}"/>')
            shapes.append(text(LEFT + length + 6, y + BAR - 4, f"{time:.2f} {tool}"))
            y += BAR
        y += GAP

    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{WIDTH}" height="{y}" fill="white"/>',
        *shapes,
        "</svg>\n",
    ])
