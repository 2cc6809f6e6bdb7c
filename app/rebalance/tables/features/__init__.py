"""From a table to points: the role of each column, and its scale or levels."""
