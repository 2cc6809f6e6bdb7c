"""From a plan to a table: kept rows, new rows and added columns."""
