"""Arrow and Parquet, by way of pyarrow."""
