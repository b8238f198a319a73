"""The figures of the results page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hubbub_cli.pages.charts import BLUE, COLORS, GREY, INK, RED, Figure, faded, figure, label
from hubbub_cli.rows import Row
from hubbub_cli.wording import percent
from hubbub_client.domains import JOINER, OTHER, Histogram, Joint

_SHARE_AXIS = {"tickformat": "~%", "rangemode": "tozero"}
_FILL = "#5aa9d6"
_BARS = {True: ("Detected", _FILL), False: ("Could be noise", GREY), None: ("Estimate", _FILL)}


def bars(rows: Sequence[Row]) -> Figure:
    """A bar for each row, from the top down."""
    places = list(range(len(rows)))
    span = {"range": [len(rows) - 0.5, -0.5], "showgrid": False, "zeroline": False}
    names = {**span, "tickvals": places, "ticklabelstandoff": 8}
    shares = {**names, "overlaying": "y", "side": "right", "automargin": True, "fixedrange": True}
    return figure(
        # Plotly draws an axis only if some trace uses it.
        [*_bar_traces(rows, places, "x", "y"), {"x": [], "y": [], "yaxis": "y2"}],
        height=70 + 26 * len(rows),
        xaxis=_SHARE_AXIS,
        yaxis={**names, "ticktext": [label(row.value, 40) for row in rows]},
        yaxis2={**shares, "ticktext": [percent(row.share) for row in rows]},
        barmode="overlay",
        hovermode="y",
        legend={"x": 1, "xanchor": "right", "y": 1},
        showlegend=True,
        narrow={
            "font": {"size": 11},
            "yaxis": {"ticktext": [label(row.value, 20) for row in rows]},
        },
    )


def buckets(rows: Sequence[Row], histogram: Histogram) -> Figure:
    """A column for each bucket, with the edges marked between them and `(other)` set apart."""
    edges = [slot[1:].partition(",")[0] for slot in histogram.slots[1:-1]]
    places = [*range(len(rows) - 1), len(rows) - 1 + len(rows) / 10]

    def ticks(most: int) -> dict[str, Any]:
        marked = _thinned(len(edges), most)
        return {
            "tickvals": [*(index + 0.5 for index in marked), places[-1]],
            "ticktext": [*(edges[index] for index in marked), OTHER],
        }

    return figure(
        _bar_traces(rows, places, "y", "x"),
        xaxis={**ticks(16), "ticks": "outside", "tickcolor": GREY, "zeroline": False},
        yaxis=_SHARE_AXIS,
        barmode="overlay",
        hovermode="x",
        showlegend=True,
        narrow={"font": {"size": 11}, "xaxis": ticks(6)},
    )


def heat_map(rows: Sequence[Row], joint: Joint) -> Figure:
    """Every cell of a joint table. Further fields are folded into the two sides."""
    names = [name for name, _ in joint.fields]
    sizes = [len(categories) for _, categories in joint.fields]
    cut = min(range(1, len(sizes)), key=lambda n: math.prod(sizes[:n]) + math.prod(sizes[n:]))
    width = math.prod(sizes[cut:])
    grid = [rows[start : start + width] for start in range(0, math.prod(sizes), width)]
    sides = [Joint(joint.fields[:cut]).slots[:-1], Joint(joint.fields[cut:]).slots[:-1]]
    titles = [JOINER.join(names[:cut]), JOINER.join(names[cut:])]
    if width > len(grid):  # the longer side runs down the page
        grid, sides, titles = list(zip(*grid, strict=True)), sides[::-1], titles[::-1]

    def axis(side: int, most: int, characters: int) -> dict[str, Any]:
        marked = _thinned(len(sides[side]), most)
        texts = [label(sides[side][index], characters) for index in marked]
        title = {"text": label(titles[side])}
        return dict(
            tickvals=list(marked), ticktext=texts, title=title, showgrid=False, zeroline=False
        )

    cells = {
        "type": "heatmap",
        "z": [[_short(row.share) for row in line] for line in grid],
        "hovertext": [[_hover(row) for row in line] for line in grid],
        "hoverinfo": "text",
        "zmin": 0,
        "colorscale": [[0, "#f2f7fb"], [0.15, "#b5d8ee"], [0.5, "#4a9fd0"], [1, "#064a75"]],
        "colorbar": {"tickformat": "~%", "thickness": 10, "outlinewidth": 0},
    }
    if len(grid) <= 40:
        cells |= {"xgap": 2, "ygap": 2}
    if len(grid) <= 40 and len(grid[0]) <= 16:
        texts = [[percent(row.share) if row.detected else "" for row in line] for line in grid]
        cells |= {"text": texts, "texttemplate": "%{text}", "showscale": False}
    return figure(
        [cells],
        height=130 + 26 * min(len(grid), 40),
        xaxis={**axis(1, 30, 22), "side": "top"},
        yaxis={**axis(0, 40, 32), "autorange": "reversed"},
        narrow={"font": {"size": 11}, "xaxis": axis(1, 12, 14), "yaxis": axis(0, 40, 16)},
    )


def trend(series: Mapping[str, Mapping[str, Row]]) -> Figure:
    """A line for each value, in a band that is each period's own interval."""
    traces: list[dict[str, Any]] = []
    for index, (value, by_day) in enumerate(series.items()):
        color, days = COLORS[index], sorted(by_day)
        rows = [by_day[day] for day in days]
        band = {
            "x": days + days[::-1],
            "y": [_short(row.high) for row in rows] + [_short(row.low) for row in rows[::-1]],
            "mode": "none",
            "fill": "toself",
            "fillcolor": faded(color),
            "hoverinfo": "skip",
            "showlegend": False,
        }
        line = {
            "x": days,
            "y": [_short(row.share) for row in rows],
            "name": label(value, 30),
            "mode": "lines+markers" if len(rows) <= 31 else "lines",
            "line": {"color": color, "width": 2},
        }
        traces += [{**trace, "legendgroup": str(index)} for trace in (band, line)]
    marks = sorted({day for trace in traces for day in trace["x"]})
    return figure(
        traces,
        xaxis={
            "type": "date",
            "showgrid": False,
            "hoverformat": "%Y-%m-%d",
            # Left to itself, plotly marks the hours between a few days.
            **({"tickvals": marks, "tickformat": "%Y-%m-%d"} if len(marks) <= 7 else {}),
        },
        yaxis={**_SHARE_AXIS, "hoverformat": ".2%"},
        hovermode="x unified",
        showlegend=True,
        legend={"tracegroupgap": 0},
        narrow={"font": {"size": 11}},
    )


def _bar_traces(
    rows: Sequence[Row], places: Sequence[float], along: str, across: str
) -> list[dict[str, Any]]:
    traces: list[dict[str, Any]] = []
    for detected, (name, fill) in _BARS.items():
        chosen = {
            place: row for place, row in zip(places, rows, strict=True) if row.detected == detected
        }
        if chosen:
            traces.append(
                {
                    "type": "bar",
                    "name": name,
                    "orientation": "h" if along == "x" else "v",
                    across: list(chosen),
                    along: [_short(row.share) for row in chosen.values()],
                    f"error_{along}": {
                        "array": [_short(row.high - row.share) for row in chosen.values()],
                        "arrayminus": [_short(row.share - row.low) for row in chosen.values()],
                        "color": INK,
                        "thickness": 1.2,
                        "width": 3 if len(rows) <= 60 else 0,
                    },
                    "width": 0.72 if along == "x" else 0.94,
                    "marker": {"color": fill, "line": {"width": 0}},
                    "hovertext": [_hover(row) for row in chosen.values()],
                    "hoverinfo": "text",
                }
            )
    if rows[0].truth is not None:
        truths = {across: list(places), along: [row.truth for row in rows]}
        marker = {
            "symbol": "diamond",
            "size": 8,
            "color": RED,
            "line": {"color": "#fff", "width": 1},
        }
        traces.append(
            {
                **truths,
                "name": "Truth",
                "mode": "markers",
                "marker": marker,
                "hoverinfo": "skip",
                "cliponaxis": False,
            }
        )
    return traces


def _hover(row: Row) -> str:
    truth = "" if row.truth is None else f"<br>truth {percent(row.truth)}"
    return f"{label(row.value)}<br><b>{percent(row.share)}</b> ({row.interval}){truth}"


def _thinned(count: int, most: int) -> range:
    return range(0, count, math.ceil(count / most))


def _short(share: float) -> float:
    return round(share, 7)
