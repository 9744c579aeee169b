from pyspark.sql import Column, DataFrame, Row


def totals(frame: DataFrame, *aggregates: Column) -> Row:
    """Aggregates over a whole frame, which make one row even if it is empty."""
    return frame.agg(*aggregates).collect()[0]
