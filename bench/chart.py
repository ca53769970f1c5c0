"""Draws docs/speed.svg from the tables of docs/performance.md and docs/gpu.md.

Run it after changing either table: python bench/chart.py
"""

from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

DOCS = Path(__file__).resolve().parents[1] / "docs"
OURS, INK, MUTED = "#0b6fb8", "#1f2328", "#59636e"
WIDTH, TOP, BAR_PITCH, GROUP_PITCH = 880, 104, 13, 50
LEFT, PANEL_PITCH, LONGEST_BAR = 160, 365, 235
TIMES = "\N{MULTIPLICATION SIGN}"

Table = dict[str, dict[str, str]]


class Contender(NamedTuple):
    name: str
    column: str
    colour: str


class Panel(NamedTuple):
    title: str
    page: str
    section: str
    unit: str
    contenders: list[Contender]  # ours first, and last the one that the lead is over


PANELS = [
    Panel(
        "A finished fit: two cores, 200,000 rows",
        "performance.md",
        "Whole fits",
        "s",
        [
            Contender("bellmix", "bellmix, s", OURS),
            Contender("its plain EM", "Plain EM, s", "#7db9e3"),
            Contender("scikit-learn", "scikit-learn, s", "#98a1ab"),
        ],
    ),
    Panel(
        "One EM iteration: an H100, 1,048,576 rows",
        "gpu.md",
        "One EM iteration",
        "ms",
        [
            Contender("bellmix, CUDA", "CUDA", OURS),
            Contender("bellmix, OpenCL", "OpenCL", "#7db9e3"),
            Contender("PyTorch", "PyTorch float32", "#98a1ab"),
        ],
    ),
]


def read_table(panel: Panel) -> Table:
    """The cells of the section's first table, by workload and column."""
    section = (DOCS / panel.page).read_text().split(f"# {panel.section}\n")[1]
    lines = next(part for part in section.split("\n\n") if part.startswith("|")).splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {
        row[0]: dict(zip(header, row, strict=True))
        for row in rows
        if "geometric mean" not in row[0].lower()
    }


def number(cell: str) -> float:
    return float(cell.split()[0].replace(",", "").replace("\N{MINUS SIGN}", "-"))


def lead(ours: str, theirs: str) -> str:
    """As the table gives it in brackets, from unrounded times, or else from the two cells."""
    ratio = number(theirs) / number(ours)
    return theirs.partition("(")[2].rstrip(")") or f"{ratio:.{int(ratio < 9.95)}f}{TIMES}"


def text(x: float, y: float, words: str, size: int, colour: str = INK, bold: bool = False) -> str:
    style = f'font-size="{size}" fill="{colour}"' + ' font-weight="bold"' * bold
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="10" rx="1" fill="{colour}"/>'


def draw_panel(panel: Panel, left: int, workloads: list[str]) -> list[str]:
    shapes = [text(left, TOP - 38, panel.title, 13, bold=True)]
    x = left
    for name, _, colour in panel.contenders:
        shapes += [bar(x, TOP - 27, 10, colour), text(x + 14, TOP - 18, name, 11, MUTED)]
        x += 30 + 6 * len(name)

    table = read_table(panel)
    for group, workload in enumerate(workloads):
        cells = [table[workload][column] for _, column, _ in panel.contenders]
        times = [number(cell) for cell in cells]
        for place, (name, _, colour) in enumerate(panel.contenders):
            y = TOP + group * GROUP_PITCH + place * BAR_PITCH
            length = max(1.5, LONGEST_BAR * times[place] / max(times))
            label = f"{cells[place].split()[0]} {panel.unit}"
            if place == 0:
                label += f", {lead(cells[0], cells[-1])} {panel.contenders[-1].name}'s speed"
            if place == 0 and "Held-out likelihood" in (row := table[workload]):
                gain = number(row["Held-out likelihood"]) - number(row["Plain EM's"])
                label += f", {gain:+.2f} nats a row"
            shapes += [
                f"<g><title>{escape(name)}</title>{bar(left, y, length, colour)}</g>",
                text(left + length + 5, y + 9, label, 11, MUTED if place else OURS, not place),
            ]
    return shapes


def draw() -> str:
    workloads = read_table(PANELS[-1])
    height = TOP + len(workloads) * GROUP_PITCH + 4
    shapes = [
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="white"/>',
        text(20, 32, "Time to fit a mixture in float32", 16, bold=True),
        text(LEFT + PANEL_PITCH, 32, "Shorter is better. Each group has its own scale.", 11, MUTED),
    ]
    for group, (workload, cells) in enumerate(workloads.items()):
        y = TOP + group * GROUP_PITCH
        d, k, covariance = cells["d, k, covariance"].split(", ")
        shapes += [
            text(20, y + 14, workload, 13, bold=True),
            text(20, y + 29, f"d {d}, k {k}, {covariance}", 11, MUTED),
        ]
    for index, panel in enumerate(PANELS):
        shapes += draw_panel(panel, LEFT + index * PANEL_PITCH, list(workloads))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw())
