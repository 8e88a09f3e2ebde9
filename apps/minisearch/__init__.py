"""A search engine's first half: crawl with MapReduce, then rank with minigraph.

It uses only the public API of both, exactly as a student's program would. Its own public interface
is the `minisearch` command.
"""
