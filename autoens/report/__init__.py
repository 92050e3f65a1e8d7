"""One page about a finished run: summarise, plot, render."""

from autoens.report.page import FILES, write_report

__all__ = ["FILES", "write_report"]
