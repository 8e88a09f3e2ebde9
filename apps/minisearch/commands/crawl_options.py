"""A crawl's options. Those that say what it is are remembered; budgets hold for one command."""

import argparse
import ipaddress
import os
import re
from typing import Any

from minihadoop import CommandParser, FormatError, UsageError
from minisearch.crawler.ordering import BREADTH_FIRST, FOCUSED, ORDERS, SHORT_NAMES
from minisearch.crawler.plan import Settings
from minisearch.crawler.scope import ScopeRules
from minisearch.fetch.options import USER_AGENT, FetchOptions
from minisearch.resolving import BadUrl, resolve
from minisearch.store import Manifest
from minisearch.text_files import read_text
from minisearch.urls import host_of, is_loopback

MAX_FETCHERS = 1000
_BUDGETS = ("delay", "depth", "max_pages", "max_pages_per_host", "max_time", "max_wait")
_LISTS = ("host", "domain", "include", "exclude", "group", "resolve", "legacy_tls")
REMEMBERED = (*_LISTS, "user_agent", "rules", "ca_file", "allow_private", "trap_guards", "order")


def add_to(parser: CommandParser) -> None:
    at_least, default = parser.at_least, Settings._field_defaults
    option = parser.add_argument_group("for this command").add_argument
    for flag, kind, metavar, about in (
        (
            "--delay",
            at_least(0.0),
            "S",
            "between requests to a host (default: 1, or 0 on loopback)",
        ),
        ("--depth", at_least(0), "N", "most links to follow from a seed"),
        ("--max-pages", at_least(1), "N", "most pages in the whole crawl"),
        ("--max-pages-per-host", at_least(1), "N", "default: %(default)s"),
        ("--max-time", at_least(0.1), "S", "stop after about this long"),
        ("--max-wait", at_least(0.0), "S", "stop rather than wait longer (default: %(default)s)"),
    ):
        option(
            flag,
            type=kind,
            metavar=metavar,
            help=about,
            default=default[flag[2:].replace("-", "_")],
        )
    option(
        "--fetchers", type=at_least(1), default=16, metavar="N", help="of each node (default: 16)"
    )
    option(
        "--timeout", type=at_least(0.1), default=30, metavar="S", help="of a request (default: 30)"
    )
    option("--proxy", metavar="URL", help="default: $http_proxy and $https_proxy")
    option("--keep-mirrors", action="store_true", help="fetch from mirrors too")
    about = "Giving one again replaces what was remembered, and '' clears it."
    option = parser.add_argument_group("remembered with the crawl", about).add_argument
    for flag, kind, metavar, about in (
        ("--host", _host, "HOST", "crawl this host too"),
        ("--domain", _domain, "DOMAIN", "and every host in this domain; '*' is the whole web"),
        ("--include", _pattern, "REGEX", "follow only links that match one of these"),
        ("--exclude", _pattern, "REGEX", "never fetch a URL that matches"),
        ("--group", _group, "DOMAIN,...", "treat these as one server, with one delay"),
        ("--resolve", _address, "DOMAIN=ADDRESS", "instead of asking DNS"),
        ("--legacy-tls", _host, "HOST", "allow it old protocols and weak keys"),
    ):
        option(flag, type=_unless_empty(kind), metavar=metavar, help=about, action="append")
    option("--user-agent", type=_user_agent, metavar="TEXT", help=f"default: {USER_AGENT}")
    option("--order", type=_order, choices=ORDERS, help=f"default: {BREADTH_FIRST}")
    for flag in ("--on-topic", "--off-topic"):
        about = "an example for a focused crawl: a URL, a file of them, or HTML files"
        option(flag, action="append", default=[], metavar="PAGE", help=about)
    option("--rules", metavar="FILE", help="XPath rules for fields, in TOML")
    option("--ca-file", metavar="FILE", help="more certificate authorities to trust, in PEM")
    switch = argparse.BooleanOptionalAction
    option("--allow-private", action=switch, help="follow links to private addresses")
    option("--trap-guards", action=switch, help="skip calendars and the like (default: yes)")


def given(options: argparse.Namespace) -> dict[str, Any]:
    """Those to remember, with the content of files in place of their names."""
    found = {name: getattr(options, name) for name in REMEMBERED}
    found = {name: value for name, value in found.items() if value is not None}
    found |= {name: list(filter(None, found[name])) for name in _LISTS if name in found}
    if found.get("rules"):
        from minisearch.parse.rules import read_rules

        found["rules"] = read_rules(found["rules"])
    if found.get("ca_file"):
        found["ca_file"] = _certificates(found["ca_file"])
    if options.on_topic or options.off_topic:
        if not (options.on_topic and options.off_topic):
            raise UsageError(
                "a focused crawl needs examples of both kinds: --on-topic and --off-topic"
            )
        if options.order:
            raise UsageError("examples decide the order, so they cannot go with --order")
        found["order"] = FOCUSED
    if options.fetchers > MAX_FETCHERS:
        raise UsageError(f"a node may have at most {MAX_FETCHERS} fetchers")
    _proxies(options.proxy, [])
    return found


def updated(
    before: Manifest, seeds: list[str], given: dict[str, Any], *, has_rounds: bool
) -> Manifest:
    kept, fields = before.options | given, before.fields
    if has_rounds and kept.get("group", []) != before.options.get("group", []):
        raise UsageError(
            "--group decides where state is kept, so it cannot change; start a new crawl"
        )
    if given.get("rules"):
        from minisearch.parse.rules import added_fields

        fields = list(dict.fromkeys(fields + added_fields(given["rules"])))
    return Manifest(list(dict.fromkeys(before.seeds + seeds)), kept, fields)


def scope_of(seeds: list[str], kept: dict[str, Any], depth: int | None = None) -> ScopeRules:
    hosts = sorted({*map(host_of, seeds), *kept.get("host", ())})
    lists = (kept.get(name, []) for name in ("domain", "include", "exclude"))
    return ScopeRules._make(
        (hosts, *lists, kept.get("trap_guards", True), depth, kept.get("group", []))
    )


def settings_of(options: argparse.Namespace, seeds: list[str], kept: dict[str, Any]) -> Settings:
    scope = scope_of(seeds, kept, options.depth)
    fetch = FetchOptions(
        kept.get("user_agent") or USER_AGENT, options.fetchers, options.timeout,
        None if kept.get("allow_private") else scope.hosts, dict(kept.get("resolve", ())),
        kept.get("ca_file", ""), kept.get("legacy_tls", []), *_proxies(options.proxy, scope.hosts),
    )  # fmt: skip
    budgets = {name: getattr(options, name) for name in (*_BUDGETS, "keep_mirrors")}
    order = kept.get("order", BREADTH_FIRST)
    if not options.proxy:  # a proxy of the environment's would ignore --resolve
        fetch = fetch._replace(direct=[*fetch.direct, *fetch.addresses])
    return Settings(scope, fetch, kept.get("rules") or {}, order=order, **budgets)


def _proxies(chosen: str | None, hosts: list[str]) -> tuple[dict[str, str], list[str]]:
    """By scheme, and the domains to reach directly. A proxy of the environment's skips loopback."""

    def variable(name: str) -> str:
        return os.environ.get(name, os.environ.get(name.upper(), ""))

    direct = (
        []
        if chosen
        else [each.lstrip("*.") for each in re.findall(r"[^\s,]+", variable("no_proxy"))]
    )
    named = {
        each: variable(f"{each}_proxy") if chosen is None else chosen for each in ("http", "https")
    }
    if "" in direct or (not chosen and hosts and all(map(is_loopback, hosts))):  # no_proxy=*
        return {}, []
    try:
        urls = {
            s: str(resolve(url if "://" in url else f"http://{url}"))
            for s, url in named.items()
            if url
        }
    except BadUrl:
        if chosen or hosts:
            raise UsageError(
                "a proxy must be an http:// or https:// URL; --proxy '' uses none"
            ) from None
        urls = {}
    return urls, direct + ([] if chosen else list(filter(is_loopback, hosts)))


def _unless_empty(kind: Any) -> Any:
    return lambda text: kind(text) if text else None


def _order(text: str) -> str:
    return SHORT_NAMES.get(text, text or BREADTH_FIRST)


def _host(text: str) -> str:
    try:
        return resolve(text if "://" in text else f"http://{text.strip()}").host
    except BadUrl:
        raise argparse.ArgumentTypeError(f"{text!r:.80} is not a host name") from None


def _domain(text: str) -> str:
    return text if text == "*" else _host(text.strip().lstrip("*."))


def _group(text: str) -> list[str]:
    return [_host(each.strip().lstrip("*.")) for each in text.split(",")]


def _address(text: str) -> list[str]:
    domain, _, address = text.partition("=")
    try:
        return [_host(domain), str(ipaddress.ip_address(address))]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected DOMAIN=ADDRESS, not {text!r:.80}") from None


def _pattern(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        hint = "; for any text, write .* and not *" if "*" in text else ""
        raise argparse.ArgumentTypeError(
            f"{text!r:.80} is no regular expression: {error}{hint}"
        ) from None


def _user_agent(text: str) -> str:
    if text and not re.fullmatch("[A-Za-z][ -~]{0,299}", text):
        raise argparse.ArgumentTypeError(
            "must be one line of ASCII that starts with the robot's name"
        )
    return text.strip()


def _certificates(path: str) -> str:
    import ssl

    pem = "\n".join(
        re.findall("-----BEGIN CERT.*?-----END CERTIFICATE-----", read_text(path, 1 << 20), re.S)
    )
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError, TypeError):
        raise FormatError(f"{path} holds no certificate in PEM form") from None
    return pem
