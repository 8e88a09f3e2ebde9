"""The crawler. A crawl is a series of rounds, and each `round` is one MapReduce job:

    map        <offset, line with a URL>  ->  <URL, depth and priority>
    combine    drops repeats, keeping the best depth and priority
    partition  by host, so that one reducer alone talks to each host and can be polite to it
    reduce     fetches concurrently, stores pages, and passes on the links to others' hosts

A reducer follows links into its own hosts at once, so only foreign links wait for the next shuffle.
Its `session` takes URLs from the `frontier` as `turns` allows, and each ends with one of the
`outcomes` in the `state` of its host's shard. Pages, state and foreign links are one job's output,
and so commit together. The `driver` starts each round. Nutch has the same rounds, but takes one for
every level of links, and rewrites all its state in each.
"""
