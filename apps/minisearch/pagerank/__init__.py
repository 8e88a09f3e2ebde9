"""Ranks a crawl. `jobs` turn pages into a link graph, `program` ranks it, `driver` runs them."""
