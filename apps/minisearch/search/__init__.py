"""Answers queries from the index, in the process that asks. It runs no jobs.

`index_reader` opens the segments of a manifest, and `catalogue` joins them with the ranking: it
drops dead pages, groups duplicates, and follows each link to its document. `repeated_lines` finds
the text that whole sites share. Then, for each query:

    query      parses it
    plan       reads and scores the posting list of each term, or finds that in a cache
    naming     finds the pages whose name the whole query is
    matching   finds the best documents, and skips the positions of those that cannot be among them
    collapse   keeps the best member of each group of duplicates
    spelling   suggests another query, from the `vocabulary` of the pages, if a word looks wrong
    snippets   picks the text to show, which may be a `link_text`
    notes      says what was not found

`searcher` does these in turn. Skipping never changes an answer, and no answer is ever cached.
"""
