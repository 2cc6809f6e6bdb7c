"""What makes a folder of Parquet files one table: its marks, its partitions or its Delta log."""
