"""From a crawl's pages to their ranks.

The `jobs` number the groups of duplicates and write the link graph. The `updates` compare it with
the last ranking's, and the vertex `program` pushes on only what has changed.
"""
