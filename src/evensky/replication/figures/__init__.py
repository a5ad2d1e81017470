"""The paper's 13 figures, one module each. They read stages, so redrawing one fits nothing."""

from importlib import import_module

from evensky.replication.figures.common import Plot

FIGURES: dict[str, Plot] = {
    name: import_module(f"{__name__}.{name}").PLOT for name in (f"fig{number:02d}" for number in range(1, 14))
}
