"""The HTML report. `assets` holds its template, style and scripts, and `assets/vendor` the graph library."""

from scgrn.io._report.writer import write_report

__all__ = ["write_report"]
