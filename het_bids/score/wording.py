"""Parts of messages."""

from collections.abc import Iterable


def listed(names: Iterable[object], most: int = 8) -> str:
    """`a, b, c and 4 more`."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
