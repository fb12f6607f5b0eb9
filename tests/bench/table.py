"""Prints figures, and their targets where they have one."""
import math


def row(label, value, unit, at_most=None, digits=2):
    figure = "-" if math.isnan(value) else f"{value:,.{digits}f}"
    line = f"  {label:<62}{figure:>12} {unit:<7}"
    if at_most is not None:
        verdict = "not measured" if math.isnan(value) else "met" if value <= at_most else "MISSED"
        line += f"target <= {at_most:<6g} {verdict}"
    print(line.rstrip(), flush=True)


def ratio(label, value, base, at_most=None):
    row(label, value / base if base else math.nan, "x", at_most)
