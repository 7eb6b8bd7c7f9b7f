"""The methods of RDD, one topic a module. pyspark.rdd puts them together."""
