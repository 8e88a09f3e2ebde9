"""How a request can fail. The kind says what to do next, and the message says why."""

MAX_TRIES = 3


class FetchError(Exception):
    """Asking again would give the same."""


class Passing(FetchError):
    """It is worth asking again."""


class HostTrouble(Passing):
    """And until then, the whole host is better left alone."""


class TooSlow(FetchError):
    """Asking again is worth it only with a longer time-out."""


class OwnTrouble(FetchError):
    """This machine is short of something. The host and the URL are not to blame."""
