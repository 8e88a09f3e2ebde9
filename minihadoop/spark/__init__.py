"""Runs our programs on Apache Spark. Nothing else imports this package, or pyspark.

    splits --map tasks--> pieces of sorted runs --Spark's shuffle--> reduce tasks

A Spark task supervises one attempt, in the same kind of child process as a TaskTracker does, so
formats, combiners, counters and output names are the very same code. Spark places the tasks, moves
the sorted runs, and tries again whatever fails.

`starting` says what is missing, and `session` holds the context. `backend` is the driver's side of
a job and `executor` the other. Spark tells a driver nothing until a task ends, so attempts
post their progress, their failures and what they print on a `board` beside the output.
"""
