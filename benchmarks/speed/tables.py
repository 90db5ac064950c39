"""Results as Markdown."""


def markdown(header, rows, left=1):
    """The first `left` columns are text, and the others numbers."""
    rule = ["---"] * left + ["--:"] * (len(header) - left)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)) if rows else ""


def figure(value, digits=3):
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:#.{digits}g}".rstrip(".")


def ratio(result):
    return result.fault or f"{figure(result.ratio, 2)}x"


def by_gap(results):
    """The furthest from its goal comes first."""
    rows = [
        [
            each.race.name, each.peer, figure(1e3 * each.ours), figure(1e3 * each.theirs),
            ratio(each), f"{each.race.goal:g}x",
        ]
        for each in sorted(results, key=lambda each: each.share_of_goal)
    ]  # fmt: skip
    return markdown(["race", "peer", "likeliest, ms", "peer, ms", "ratio", "goal"], rows, left=2)
