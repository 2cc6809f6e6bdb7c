"""What a text file and a worksheet share: rows of untyped cells, not all of which are data."""
