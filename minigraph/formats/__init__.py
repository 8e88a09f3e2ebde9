"""Graph files. `layout` looks at their first lines; workers then do the `reading` in parallel."""
