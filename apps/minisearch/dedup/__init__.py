"""Finds pages that say the same, and sites that mirror each other.

`sketches` turns a text into a few bytes from which resemblance can be estimated. The `jobs` sketch
every page, fold exact copies into a *head*, and pair up similar heads by banding. `mirrors` looks
for prefixes behind those pairs. Last, a vertex `program` elects the representatives: a page joins
a group only if it resembles that group's representative, so similarity is never chained.
"""
