"""Fills the templates. Every value is escaped unless a template says otherwise."""

import base64
import math
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import jinja2

from het_bids.report import colours

MISSING = "n/a"
MINUS = "\N{MINUS SIGN}"
_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "jpg": "image/jpeg"}


@dataclass(frozen=True)
class Table:
    """Text, ready to show. The first `n_labels` columns name the row, and the rest are numbers."""

    header: list[str]
    rows: list[list[str]]
    n_labels: int = 1


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def text(value: Any) -> str:
    return MISSING if is_missing(value) else str(value)


def fixed(value: float | None, decimals: int = 2, sign: str = "") -> str:
    if value is None or math.isnan(value):
        return MISSING
    return f"{value:{sign}z,.{decimals}f}".replace("-", MINUS)


def significant(value: float | None) -> str:
    """Three digits, for numbers of any size."""
    if value is None or math.isnan(value):
        return MISSING
    return fixed(value, 0) if abs(value) >= 100 else f"{value:z.3g}".replace("-", MINUS)


def interval(value: float, low: float, high: float, decimals: int = 2) -> str:
    if math.isnan(low):
        return fixed(value, decimals)
    return f"{fixed(value, decimals)} {span(fixed(low, decimals), fixed(high, decimals))}"


def span(low: str, high: str) -> str:
    """Stays on one line."""
    return f"({low} to {high})".replace(" ", "\N{NO-BREAK SPACE}")


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3 if p < 0.1 else 2)


def joined(words: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{_MEDIA_TYPES[kind]};base64,{base64.b64encode(content).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("het_bids.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    filters = (text, fixed, significant, joined, data_uri, is_missing)
    environment.filters |= {one.__name__: one for one in filters}
    environment.globals |= {"version": version("het_bids"), "colours": colours}
    return environment
