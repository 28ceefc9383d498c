"""Self-contained HTML reports, and results as a table.

Each function takes `verdicts`, so that a caller who has run `decide` on the contests need not pay for it again.
"""

from nodebench.report.overview import render_overview
from nodebench.report.page import chart_library
from nodebench.report.results import results_csv, results_table
from nodebench.report.study import render, render_record

__all__ = ["chart_library", "render", "render_overview", "render_record", "results_csv", "results_table"]
