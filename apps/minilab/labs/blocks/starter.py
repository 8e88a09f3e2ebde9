"""README.md says what to write."""


def blocks_of(length: int, block_size: int) -> list[tuple[int, int]]:
    raise NotImplementedError("write blocks_of")


def lines_of(data: str, offset: int, length: int) -> list[str]:
    raise NotImplementedError("write lines_of")


def repairs(
    holders: dict[str, list[str]], dead: list[str], replication: int
) -> list[tuple[str, int]]:
    raise NotImplementedError("write repairs")
