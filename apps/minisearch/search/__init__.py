"""Answers queries from the index: `query` reads one, `tiers` scores it, and `searcher` presents."""
