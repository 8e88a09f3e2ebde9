"""A search engine: crawl with MapReduce, rank with minigraph, then index, search and watch.

It uses only the public API of both, exactly as a student's program would. Its own public interface
is the `minisearch` command.
"""
