#!/usr/bin/env python3
"""The BIDS App's entry point; the same as `het-bids`."""

import sys

from het_bids.cli.main import het_bids

if __name__ == "__main__":
    sys.exit(het_bids())
