"""The crawler. A crawl is a series of rounds, and each `round` is one MapReduce job:

    map        <offset, line of the frontier>  ->  <URL, depth and priority>
    combine    drops repeats, keeping the best depth and priority
    partition  by host, so that one reducer alone talks to each host and can be polite to it
    reduce     fetches concurrently, stores pages, and writes the next frontier

A reducer follows links into its own hosts at once (`session`), so only links to other reducers'
hosts wait for the next shuffle. A round's pages, state and frontier are one job's output and so
commit together. Nutch has the same rounds, but takes one for every level of links.
"""
