"""`minisearch serve`: the search page, and a browser for the crawl."""
