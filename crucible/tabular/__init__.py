"""Read CSV, Excel, Parquet and JSON files as numbered rows, and parse their cells into typed values."""
