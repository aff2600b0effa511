"""The links that `virvel doctor` tested, host by host."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import NDArray

from virvel_post._figures.canvas import COLOURS, GREY, plain

# From good to bad, with the marker of each.
STATES = {"sound": "", "pending": ".", "slow": "v", "hangs": "s", "dead": "X"}
MOST_NAMES = 48
MOST_HOSTS_WITH_NUMBERS = 10


def read_links(path: Path) -> tuple[list[str], NDArray[np.float64], NDArray[np.int64]]:
    """The hosts, and for each two the lowest rate in MB/s and the worst state of their pairs."""
    if path.is_dir():
        path /= "pairs.json"
    if not path.is_file():
        raise FileNotFoundError(f"{path} is absent: name the folder that virvel doctor wrote")
    try:
        table = json.loads(path.read_bytes())
        place = {host: index for index, host in enumerate(table["hosts"])}
        rates = np.full((len(place), len(place)), np.nan)
        states = np.zeros(rates.shape, np.int64)
        for pair in table["pairs"]:
            a, b = (place[host] for host in pair["hosts"])
            rate = pair["bytes"] / pair["seconds"] / 1e6 if pair["seconds"] else np.nan
            rates[a, b] = rates[b, a] = np.fmin(rates[a, b], rate)
            states[a, b] = states[b, a] = max(states[a, b], list(STATES).index(pair["state"]))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not the pair table of virvel doctor: {error!r}") from error
    if not table["pairs"]:
        raise ValueError(f"{path} has no links: doctor had one rank, or did not get that far")
    return list(place), rates, states


def links(path: Path) -> Figure:
    hosts, rates, states = read_links(path)
    side = float(np.clip(2.5 + 0.3 * len(hosts), 4.5, 10))
    figure = Figure((side + 1.6, side + 0.6), layout="constrained")
    axes = figure.add_subplot(title="Links (diagonal: the slowest within a host)")
    # The rate of a link that hangs is that of a small message, and would stretch the scale.
    rates[states >= list(STATES).index("hangs")] = np.nan
    known = rates[rates > 0] if (rates > 0).any() else np.ones(1)
    # At least a decade, so that noise does not look like a fault.
    scale = LogNorm(min(known.min(), known.max() / 10), known.max())
    image = axes.imshow(rates, colormaps["viridis"].with_extremes(bad="#eeeeee"), scale)
    bar = figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label="MB/s each way")
    ticks = LogLocator(subs=(1, 2, 5) if known.max() < 1e3 * known.min() else (1,))
    bar.ax.yaxis.set(major_locator=ticks, minor_formatter=NullFormatter())
    bar.ax.yaxis.set_major_formatter("{x:g}")

    has_numbers = len(hosts) <= MOST_HOSTS_WITH_NUMBERS
    size = float(np.clip(28 * side / len(hosts), 3, 11))
    for level, (state, marker) in enumerate(STATES.items()):
        rows, columns = np.nonzero(states == level)
        if marker and rows.size:
            colour = GREY if state == "pending" else COLOURS[1]
            heights = rows - 0.27 * (has_numbers & np.isfinite(rates[rows, columns]))
            axes.plot(
                columns,
                heights,
                marker,
                color=colour,
                ms=size,
                mec="white",
                mew=size / 12,
                label=state,
            )
    if has_numbers:
        for row, column in np.argwhere(rates > 0):
            rate = rates[row, column]
            colour = "black" if scale(rate) > 0.6 else "white"
            text = f"{float(f'{rate:.2g}'):g}"
            axes.text(column, row, text, ha="center", va="center", color=colour, size="small")

    faults = Counter(np.nonzero(states >= list(STATES).index("slow"))[0].tolist())
    named = names_to_show(len(hosts), faults)
    labels = [plain(hosts[index]) for index in named]
    axes.set_xticks(named, labels, rotation=90 if len(hosts) > 2 else 0, size="small")
    axes.set_yticks(named, labels, size="small")
    axes.grid(False)
    if axes.lines:
        figure.legend(loc="outside lower center", ncols=4, markerscale=9 / size)
    return figure


def names_to_show(count: int, faults: Counter[int]) -> list[int]:
    """As many as fit, and first those with the most bad links."""
    gap = -(-count // MOST_NAMES)
    named: list[int] = []
    for index in sorted(range(count), key=lambda index: -faults[index]):
        if all(abs(index - other) >= gap for other in named):
            named.append(index)
    return sorted(named)
