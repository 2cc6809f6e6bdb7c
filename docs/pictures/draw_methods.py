"""Draws every method on the same two columns: python docs/pictures/draw_methods.py"""

from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure
from PIL import Image

import rebalance

MAJORITY, MINORITY, NEW, DROPPED = "#3b6ea8", "#b3300c", "#f2a541", "#9e9e9e"
COLUMNS = 4

# Each panel is a method and the fields that differ from its defaults.
PICTURES = {
    "over": [
        ("smote", {}),
        ("random-over", {}),
        ("rose", {}),
        ("adasyn", {}),
        ("borderline-smote", {}),
        ("borderline-smote", {"version": 2}),
        ("svm-smote", {}),
        ("kmeans-smote", {"clusters": 16}),
        ("prowsyn", {}),
        ("polynom-fit-smote", {}),
        ("polynom-fit-smote", {"topology": "bus"}),
        ("polynom-fit-smote", {"topology": "mesh"}),
        ("polynom-fit-smote", {"topology": "polynomial"}),
        ("smote-nc", {"categorical": ["x2"]}),
        ("smote-n", {"categorical": ["x1", "x2"]}),
    ],
    "under": [
        ("random-under", {}),
        ("kernel-undersample", {"epsilon": 0.3}),
        ("instance-hardness", {}),
        ("importance-under", {}),
        ("thin", {}),
        ("cluster-centroids", {}),
        ("cluster-centroids", {"voting": "hard"}),
        ("near-miss", {}),
        ("near-miss", {"version": 2}),
        ("near-miss", {"version": 3}),
    ],
    "clean": [
        ("tomek", {}),
        ("enn", {}),
        ("enn", {"rule": "mode"}),
        ("repeated-enn", {}),
        ("all-knn", {}),
        ("neighborhood-cleaning", {}),
        ("condensed-nn", {}),
        ("one-sided-selection", {}),
    ],
    "combined": [
        ("smote-tomek", {}),
        ("smote-enn", {}),
        ("chain", {"steps": [{"method": "random-under", "ratio": 0.3}, {"method": "smote"}]}),
        ("class-weight", {"weight_column": "weight"}),
    ],
}


def made_up_table(categorical):
    """A wide majority, and a minority of two clumps and three strays. Categories are rounded coordinates."""
    rng = np.random.default_rng(4)
    parts = [(300, (0, 0), (1.3, 1.1)), (26, (2.3, 1.2), (0.55, 0.7)), (13, (-2, -2.3), (0.6, 0.35)), (3, (0, 0), 0.8)]
    x = np.vstack([rng.normal(center, width, (rows, 2)) for rows, center, width in parts])
    columns = {"x1": x[:, 0], "x2": x[:, 1], "y": np.repeat([0, 1], [300, 42])}
    return pa.table(columns | {name: np.rint(columns[name] * 2) / 2 + 0.0 for name in categorical})


def draw_panel(axes, method, fields):
    table = made_up_table(fields.get("categorical", []))
    result = rebalance.resample(method, table, target="y", provenance=True, **fields).table
    before, after = (np.column_stack([part["x1"], part["x2"]]) for part in (table, result))
    new, minority = result["_synthetic"].to_numpy(), result["y"].to_numpy() == 1
    dropped = np.delete(before, result["_source_row"].to_numpy()[~new], axis=0)
    sizes = 9 * (result["weight"].to_numpy() if "weight_column" in fields else np.ones(len(result)))

    axes.scatter(*dropped.T, s=12, c=DROPPED, marker="x", linewidths=0.8, label="dropped")
    for label, rows, colour, factor in (
        ("majority", ~new & ~minority, MAJORITY, 1),
        ("new", new, NEW, 2 if method in ("random-over", "smote-n") else 1),  # or the real rows would hide them
        ("minority", ~new & minority, MINORITY, 1),
    ):
        axes.scatter(*after[rows].T, s=sizes[rows] * factor**2, c=colour, linewidths=0, label=label)
    shown = [
        f"{name}={','.join(value) if name == 'categorical' else value}"
        for name, value in fields.items()
        if name not in ("steps", "weight_column")
    ]
    axes.set_title(" ".join([method, *shown]), fontsize=9)
    axes.set_xlabel(f"{(~minority).sum()} : {minority.sum()}", fontsize=8, labelpad=2)
    axes.set(xlim=(-4.2, 4.2), ylim=(-3.7, 3.7), xticks=[], yticks=[])


def draw(name, panels):
    rows = -(-len(panels) // COLUMNS)
    figure = Figure(figsize=(11, 2.6 * rows + 0.3), dpi=90, layout="constrained")
    for place, (method, fields) in enumerate(panels, 1):
        draw_panel(figure.add_subplot(rows, COLUMNS, place), method, fields)
    legend = figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    legend.set_frame_on(False)
    for handle in legend.legend_handles:
        handle.set_sizes([30])
    drawn = BytesIO()
    figure.savefig(drawn)
    few_colours = Image.open(drawn).convert("RGB").quantize(48, Image.Quantize.FASTOCTREE)
    few_colours.save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    for name, panels in PICTURES.items():
        draw(name, panels)
