"""One page about a finished run: summarise, plot, render. `page.write_report` is the way in."""
