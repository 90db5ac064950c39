"""Finding the unknowns of which only a sum is identified, such as an intercept and a factor."""

from ..expression import Expr, factors, terms, tree, walk
from .leaves import has_unknowns


def aliased(formulas: list[Expr]) -> list[list[Expr]]:
    """Unknowns that one sum multiplies by the same data, so that they can trade a shift."""
    groups: dict[tuple[Expr, Expr], list[Expr]] = {}
    elsewhere: set[Expr] = set()

    def gather(whole: Expr, part: Expr, by: Expr) -> list[Expr]:
        """Note the linear terms of a part, and return the others."""
        others = []
        for term in terms(part):
            data, rest = factors(term, lambda factor: not has_unknowns(factor))
            data = by * factors(data, lambda factor: not factor.per_row)[1]
            if len(terms(rest)) > 1:
                others += gather(whole, rest, data)
            elif not rest.args and rest.inputs:
                groups.setdefault((whole, data), []).append(rest)
            else:
                others.append(rest)
        return others

    def below(node: Expr) -> list[Expr]:
        if node.op in (tree.ADD, tree.SUBTRACT):
            return gather(node, node, tree.ONE)
        elsewhere.add(node)
        return list(node.args)

    walk(formulas, below)
    # What also acts outside a sum is identified there.
    return [[x for x in dict.fromkeys(group) if x not in elsewhere] for group in groups.values()]
