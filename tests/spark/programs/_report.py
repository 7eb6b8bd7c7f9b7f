"""Prints results in a form that is the same on Spark and on rddfs."""

from pyspark.resultiterable import ResultIterable


def plain(value):
    if isinstance(value, ResultIterable):
        return ["group", *map(plain, value)]
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if isinstance(value, float):
        return round(float(value), 9)
    return value


def show(label, value):
    print(f"{label}: {plain(value)!r}")


def show_parts(label, rdd):
    show(label, rdd.glom().collect())


def show_sorted(label, rdd):
    """For an RDD whose order Spark leaves open."""
    show(f"{label} in {rdd.getNumPartitions()}", sorted(plain(rdd.collect()), key=repr))


def show_failure(label, action, kind=Exception):
    try:
        show(label, action())
    except kind:
        print(f"{label}: raises {kind.__name__}")
