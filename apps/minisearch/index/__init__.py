"""The inverted index, built by three MapReduce jobs.

    reading     new pages -> their visible text and their anchors; no page is ever parsed twice
    gathering   anchors -> the documents that they point to, fetched or not
    inverting   new text, all anchors and the last index -> postings, sharded by term

Documents are numbered in order of PageRank, so the first tier is the lowest fifth of the numbers.
Since ranks move, every run writes a whole new generation, into which the old postings are merged
under their new numbers. `layout` has the files, and `minisearch.search` answers queries from them.
"""
