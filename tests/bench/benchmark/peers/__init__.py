"""Each workload as a user of another engine would write it."""

from . import base, formats, idioms, interfaces
from .registry import PEERS

__all__ = ["PEERS", "base", "formats", "idioms", "interfaces"]
