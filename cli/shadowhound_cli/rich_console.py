"""For tables and spinners. It stands apart from `output.py`, since most commands need not wait for rich."""

from rich.console import Console

# Markup is off because operators' and models' words are printed: style with rich.text.Text instead.
console = Console(markup=False, highlight=False, emoji=False)
