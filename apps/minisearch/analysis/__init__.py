"""The `structure` of a crawl's graph, and a `replay` of how else it might have been crawled."""
