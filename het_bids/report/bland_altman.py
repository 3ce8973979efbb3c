"""Bland-Altman plots of one method's volumes against the reference's."""

import pandas as pd
from matplotlib.figure import Figure

from het_bids.report.colours import BLUE, GREY, PALE
from het_bids.report.style import figure_style

N_COLUMNS = 4


@figure_style()
def bland_altman(measures: pd.DataFrame, summary: pd.DataFrame, method: str) -> Figure:
    """A panel per structure, with the bias as a line and the limits of agreement as a band."""
    n_columns = min(N_COLUMNS, len(summary))
    n_rows = -(-len(summary) // n_columns)
    figure = Figure((0.6 + 2.6 * n_columns, 0.6 + 2.1 * n_rows), layout="constrained")
    for number, row in enumerate(summary.itertuples(), 1):
        own = measures[measures["structure"] == row.structure]
        axes = figure.add_subplot(n_rows, n_columns, number, title=row.structure)
        if row.n > 1:
            axes.axhspan(row.limit_low_ml, row.limit_high_ml, color=PALE)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.axhline(row.bias_ml, color=BLUE)
        measured, reference = own["volume_ml"], own["reference_ml"]
        axes.plot((measured + reference) / 2, measured - reference, "o", color=BLUE)
    figure.supxlabel("Mean of the two volumes (mL)")
    figure.supylabel(f"{method} minus reference (mL)")
    return figure
