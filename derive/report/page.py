"""A finished page, ready to be written in any format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.report.figures.plot import Figure


@dataclass(frozen=True)
class Page:
    """Plain Markdown with dollar math, whose line `![caption](KEY.svg)` shows `figures[KEY]`."""

    title: str  # plain text
    markdown: str
    figures: Mapping[str, Figure]
    equations: int = 0  # how many equation numbers it uses
