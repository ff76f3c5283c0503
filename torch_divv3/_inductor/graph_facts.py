"""What the lowerings ask about the graph around a division. It is walked once, not for each."""

import math
from weakref import WeakKeyDictionary

import torch
from torch.fx import Graph, Node
from torch.utils._pytree import tree_leaves

from torch_divv3._table.operators import OPERATORS
from torch_divv3._torch_private import hint_of

aten, _IOTA = torch.ops.aten, torch.ops.prims.iota
_DIVISIONS = {operator.packet for operator in OPERATORS.values()}

# Inductor repeats an expression for each of its uses, so along a chain they multiply. It stores a
# long one in a buffer instead, but takes a division of ours for a single step.
_MOST_INLINED_DIVISIONS = 6


class GraphFacts:
    """It holds the names of nodes, since a node would keep its graph alive."""

    def __init__(self, graph: Graph) -> None:
        self.use_positions: set[str] = set()  # these depend on an arange or a size
        self.reach_a_mutation: set[str] = set()
        self.bounds: dict[str, float] = {}
        self.end_a_chain = _ends_of_chains(graph)
        for node in graph.nodes:
            is_position = node.target is _IOTA.default or _size(node) is not None
            if is_position or any(n.name in self.use_positions for n in node.all_input_nodes):
                self.use_positions.add(node.name)
            self.bounds[node.name] = self._bound(node)
        for node in reversed(graph.nodes):
            mutates = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
            if mutates or any(user.name in self.reach_a_mutation for user in node.users):
                self.reach_a_mutation.add(node.name)
        copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
        self.copies_from_a_view = any(getattr(n.args[1].target, "is_view", False) for n in copies)

    def _bound(self, node: Node) -> float:
        """A bound on the magnitude of what a node computes from positions and constants."""
        if (size := _size(node)) is not None:
            return abs(hint_of(size))
        arguments = [*node.args, *node.kwargs.values()]
        terms = [float(abs(n)) for n in arguments if isinstance(n, int | float)]
        terms += [self.bounds[n.name] for n in tree_leaves(arguments) if isinstance(n, Node)]
        packet = getattr(node.target, "overloadpacket", None)
        if packet in (aten.mul, _IOTA) or "alpha" in node.kwargs:
            return math.prod(max(term, 1.0) for term in terms)
        return math.inf if packet is aten.pow else sum(terms, 0.0)


def _ends_of_chains(graph: Graph) -> set[str]:
    """The divisions whose expressions would hold too many others."""
    ends: set[str] = set()
    inlined: dict[Node, int] = {}
    for node in graph.nodes:
        is_division = getattr(node.target, "overloadpacket", None) in _DIVISIONS
        count = is_division + sum(inlined[each] for each in node.all_input_nodes)
        if is_division and count > _MOST_INLINED_DIVISIONS:
            ends.add(node.name)
        inlined[node] = 0 if node.name in ends else count
    return ends


def _size(node: Node) -> torch.SymInt | None:
    return example if isinstance(example := node.meta.get("val"), torch.SymInt) else None


_known: WeakKeyDictionary[Graph, GraphFacts] = WeakKeyDictionary()


def facts_about(graph: Graph) -> GraphFacts:
    if graph not in _known:
        _known[graph] = GraphFacts(graph)
    return _known[graph]
