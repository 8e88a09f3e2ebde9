"""The JobTracker.

`scheduler` is the core: it takes events and a clock, and leaves actions for its caller. It keeps
each job's progress in `jobs`, and asks `placement` what should run where. `service` is the shell
that carries the `actions` out, and `store` keeps accepted jobs and history on disk.

Only submissions and outcomes are stored. After a restart, unfinished jobs run again from their
first task, as in Hadoop 1.
"""
