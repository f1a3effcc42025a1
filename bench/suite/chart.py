"""Draws rates as dots on a logarithmic axis, with a row for each workload."""

import math

COLOURS = {"stream_dsms": "#0072b2", "Flink": "#d55e00", "PostgreSQL": "#009e73", "C++ loop": "#555555"}
WIDTH, LEFT, RIGHT, TOP, ROW = 720, 130, 690, 44, 26


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#ddd"/>'


def dot(x: float, y: float, system: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="6" fill="{COLOURS[system]}" fill-opacity="0.85"/>'


def draw(rates: dict[str, dict[str, float]]) -> str:
    """The keys are workloads, then systems."""
    powers = [math.log10(rate) for row in rates.values() for rate in row.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = TOP + ROW * len(rates)

    def x_of(power: float) -> float:
        return LEFT + (RIGHT - LEFT) * (power - low) / (high - low)

    shapes = []
    for power in range(low, high + 1):
        shapes += [line(x_of(power), TOP, x_of(power), bottom),
                   text(x_of(power), bottom + 12, f"{10.0 ** power:g}", "middle")]
    shapes.append(text((LEFT + RIGHT) / 2, bottom + 32, "Millions of packets per CPU second", "middle"))
    for number, system in enumerate(name for name in COLOURS if any(name in row for row in rates.values())):
        shapes += [dot(LEFT + 130 * number, 20, system), text(LEFT + 130 * number + 12, 20, system, "start")]
    for number, (workload, row) in enumerate(rates.items()):
        y = TOP + ROW * (number + 0.5)
        shapes += [line(LEFT, y, RIGHT, y), text(LEFT - 10, y, workload, "end")]
        shapes += [dot(x_of(math.log10(rate)), y, system) for system, rate in row.items()]
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 48}" '
                      'font-family="sans-serif" font-size="13">',
                      '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
