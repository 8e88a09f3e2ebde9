"""Hadoop Streaming: any executable as mapper, combiner, partitioner or reducer.

It is an ordinary `Job` that pipes its records through a child process. Unlike Hadoop's, it sorts
the values within a key too, so that a run repeats exactly.
"""
