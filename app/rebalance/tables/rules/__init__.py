"""The rules that a table's rows obey: finding them, and making new rows obey them."""
