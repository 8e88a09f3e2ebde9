"""The curves of `replay`, as SVG."""

from html import escape

_COLOURS = ("#0072b2", "#d55e00", "#999999", "#cc79a7", "#009e73", "#000000")
_DASHES = ("none", "8 3", "2 3", "8 3 2 3", "4 2", "none")
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 45, 440, 330


def plot(title: str, curves: dict[str, list[float]]) -> str:
    def x(share: float) -> float:
        return round(_LEFT + share * _WIDTH, 1)

    def y(share: float) -> float:
        return round(_TOP + (1 - share) * _HEIGHT, 1)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 690 430" role="img"'
        ' font-family="sans-serif" font-size="13">',
        f'<title>{escape(title)}</title><rect width="690" height="430" fill="white"/>',
        f'<text x="{x(0)}" y="25" font-size="15">{escape(title)}</text>',
        f'<text x="{x(0.5)}" y="418" text-anchor="middle">Pages crawled</text>',
        f'<text transform="translate(18 {y(0.5)}) rotate(-90)" text-anchor="middle">'
        "Top tenth by PageRank found</text>",
    ]
    for tick in (step / 5 for step in range(6)):
        parts += [
            f'<path d="M{x(0)} {y(tick)}H{x(1)}M{x(tick)} {y(0)}V{y(1)}" stroke="#e4e4e4"/>',
            f'<text x="{x(0) - 8}" y="{y(tick) + 4}" text-anchor="end">{tick:.0%}</text>',
            f'<text x="{x(tick)}" y="{y(0) + 19}" text-anchor="middle">{tick:.0%}</text>',
        ]
    for row, (name, shares) in enumerate(curves.items()):
        pen = f'stroke="{_COLOURS[row]}" stroke-dasharray="{_DASHES[row]}"'
        pen += ' fill="none" stroke-width="2"'
        points = " ".join(f"{x(at / (len(shares) - 1))},{y(it)}" for at, it in enumerate(shares))
        parts += [
            f'<polyline points="{points}" {pen}/>',
            f'<path d="M{x(1) + 18} {_TOP + 10 + 22 * row}h34" {pen}/>',
            f'<text x="{x(1) + 60}" y="{_TOP + 14 + 22 * row}">{escape(name)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
