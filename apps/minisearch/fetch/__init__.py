"""Asking web servers for pages, politely and within limits. Nothing here knows about crawls.

fetcher     one request; `response` is what comes back, and `errors` how it can fail
addresses   DNS, and the guard that keeps links out of private networks
hosts       what we owe one host: delays, back-off and its `cookies`
robots      robots.txt, and `robots_cache` how it is fetched and kept
"""
