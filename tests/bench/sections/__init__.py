"""One module a section: its docstring is the heading, and measure(runner) prints the rows."""
