"""Scrapy, set for speed, doing the same: fetch, follow links, and store each page."""

import sys

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

OUTPUT, *SEEDS = sys.argv[1:]


class Manual(scrapy.Spider):
    name = "manual"
    start_urls = SEEDS
    links = LinkExtractor(allow=r"^http://127\.0\.")

    def parse(self, response):
        yield {
            "url": response.url,
            "title": response.css("title::text").get(),
            "html": response.text,
        }
        for link in self.links.extract_links(response):
            yield scrapy.Request(link.url)


settings = {
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "CONCURRENT_REQUESTS": 64,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_DELAY": 0,
    "FEEDS": {OUTPUT: {"format": "jsonlines", "overwrite": True}},
    "HTTPPROXY_ENABLED": False,
    "LOG_LEVEL": "ERROR",
    "TELNETCONSOLE_ENABLED": False,
}
process = CrawlerProcess(settings)
process.crawl(Manual)
process.start()
