"""Figures, by matplotlib. Each draws into `ax`, or else a new figure, and returns the figure."""

from ._charts import composition, volcano
from ._maps import labels, niches, pies, spatial

__all__ = ["composition", "labels", "niches", "pies", "spatial", "volcano"]
