"""Rendering of a `GateGraph` as boxes and arrows."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch, Rectangle
from matplotlib.textpath import TextToPath
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from scgrn._utils.types import FloatArray
from scgrn.get._gate_graph import Edge, GateGraph, GateNode, Node, get_node_gene
from scgrn.pl._drawing.colors import DARK_GRAY, SIGN_COLORS
from scgrn.pl._drawing.labels import LITERAL_TEXT, format_probability
from scgrn.pl._drawing.network_colors import NEUTRAL_NODE_COLOR, NodeColors, lighten_color
from scgrn.pl._drawing.network_connection import POINTS_PER_INCH, ClippedArc, NodeOutline
from scgrn.pl._drawing.network_layout import (
    BoundingBoxes,
    compute_gene_positions,
    sample_arc,
    scale_to_box,
    select_curvature,
    select_gate_position,
)

_SELF_LOOP_CURVATURE = 3.0
# In font sizes, between a gene and its own gate, so that the edge back into the gate has room for its label.
_AUTOREGULATION_GAP = 3.5
# Pairs of face color and text color.
_GATE_COLORS = {"and": (DARK_GRAY, "white"), "or": ("white", DARK_GRAY)}
_ARROW_STYLES = {
    1: "-|>,head_length=0.6,head_width=0.28",
    -1: "-[,widthB=0.45,lengthB=0",
    0: "->,head_width=0.28",
}


def compute_spacing_factor(genes: Sequence[str], gate_count: int) -> float:
    """Return the factor on node spacing: less with few gate nodes, more for names as long as Ensembl IDs."""
    gate_factor = 0.68 + 0.32 * min(1, 2 * gate_count / max(len(genes), 1))
    return gate_factor * max([1, *(len(gene) / 10 for gene in genes)])


def make_edge_style(color: str, strength: float) -> dict[str, Any]:
    """Map a `strength` from 0 to 1 to line width and tint. Alpha would darken where line and arrowhead overlap."""
    return {"color": lighten_color(color, 0.72 * (1 - strength)), "linewidth": 0.45 + 1.85 * strength}


class NetworkDiagram:
    """One data unit is one point at the axes' current size. Boxes and text keep their size on resizing."""

    def __init__(
        self, ax: Axes, graph: GateGraph, genes: list[str], gene_positions: FloatArray | None
    ) -> None:
        self._ax, self._graph = ax, graph
        axes_size = np.array(ax.bbox.size) * POINTS_PER_INCH / ax.figure.dpi
        self._gene_spacing = float(np.sqrt(axes_size.prod() / max(len(genes), 1)))
        spacing_factor = compute_spacing_factor(genes, len(graph.gate_nodes))
        self._font_size = float(np.clip(self._gene_spacing / (9 * spacing_factor), 5, 11))
        nodes: list[Node] = [*genes, *graph.gate_nodes]
        self._half_sizes = {node: self._measure_half_size(node) for node in nodes}
        margin = np.max([np.zeros(2), *self._half_sizes.values()], axis=0) + 1.2 * self._font_size
        box_size = np.maximum(axes_size - 2 * margin, 0.2 * axes_size)

        if gene_positions is None:
            index_pairs = [
                [genes.index(get_node_gene(node)) for node in edge.endpoints]
                for edge in graph.regulatory_edges
            ]
            max_node_width = 2 * margin[0] - 1.6 * self._font_size
            points = compute_gene_positions(len(genes), index_pairs, box_size, max_node_width)
        else:
            points = scale_to_box(gene_positions, box_size, max_anisotropy=1)
        self._positions: dict[Node, FloatArray] = dict(zip(genes, points, strict=True))
        for edge in graph.edges:
            if isinstance(edge.source, GateNode):
                self._positions[edge.source] = self._compute_gate_position(edge.source, edge.destination)
        self._routes = {edge: self._route_edge(edge) for edge in graph.edges}
        self._set_limits(box_size, margin)

    def _get_label(self, node: Node) -> tuple[str, float]:
        """Return the text and font size of a node."""
        if isinstance(node, GateNode):
            return node.gate.operator.upper(), 0.68 * self._font_size
        return node, self._font_size

    def _measure_half_size(self, node: Node) -> FloatArray:
        text, font_size = self._get_label(node)
        font = FontProperties(size=font_size)
        text_width = TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]
        return np.array([text_width / 2 + 0.45 * font_size, 0.85 * font_size])

    def _get_obstacles(self, padding: FloatArray | float, exclude: Sequence[Node] = ()) -> BoundingBoxes:
        """Return the padded boxes of the nodes that have a position so far."""
        nodes = [node for node in self._positions if node not in exclude]
        centers = np.reshape([self._positions[node] for node in nodes], (-1, 2))
        half_sizes = np.reshape([self._half_sizes[node] for node in nodes], (-1, 2))
        return BoundingBoxes(centers, half_sizes + padding)

    def _compute_gate_position(self, gate_node: GateNode, output: Node) -> FloatArray:
        input_positions = np.array([self._positions[gene] for gene in gate_node.gate.regulators])
        output_position, font_size = self._positions[output], self._font_size
        # The gap grows with the distance to the inputs, so that their edges arrive at distinct angles.
        input_distance = float(np.linalg.norm(input_positions.mean(axis=0) - output_position))
        gap_to_gene = max(1.6 * font_size, 0.42 * min(input_distance, self._gene_spacing) - 2 * font_size)
        gap = font_size if isinstance(output, GateNode) else gap_to_gene
        if gate_node.target in gate_node.gate.regulators:
            gap = max(gap, _AUTOREGULATION_GAP * font_size)
        semi_axes = self._half_sizes[output] + self._half_sizes[gate_node] + gap
        obstacles = self._get_obstacles(self._half_sizes[gate_node] + font_size, exclude=[output])
        return select_gate_position(output_position, semi_axes, input_positions, obstacles)

    def _route_edge(self, edge: Edge) -> tuple[FloatArray, FloatArray, float]:
        """Return the start point, end point and curvature of an edge."""
        start, end = self._positions[edge.source], self._positions[edge.destination]
        if edge.is_self_loop:
            start, end = start + self._half_sizes[edge.source][1] * np.array([[0.75, 0.95], [-0.75, 0.95]])
            return start, end, _SELF_LOOP_CURVATURE
        if not edge.is_regulatory:
            return start, end, 0.0
        is_reciprocal = any(other.endpoints == edge.endpoints[::-1] for other in self._graph.edges)
        obstacles = self._get_obstacles(0.6 * self._font_size, exclude=edge.endpoints)
        curvature = select_curvature(start, end, obstacles, is_reciprocal=is_reciprocal)
        # An edge from a gene into its own gate is short, and must clear the gate's straight output edge.
        is_autoregulation = is_reciprocal and get_node_gene(edge.destination) == edge.source
        return start, end, 5 * curvature if is_autoregulation else curvature

    def _set_limits(self, box_size: FloatArray, margin: FloatArray) -> None:
        loop_offset = np.array([0, 1.5 * self._font_size])
        loop_apexes = [
            self._positions[edge.source] + loop_offset for edge in self._graph.edges if edge.is_self_loop
        ]
        points = np.array([np.zeros(2), box_size, *self._positions.values(), *loop_apexes])
        (left, bottom), (right, top) = points.min(axis=0) - margin, points.max(axis=0) + margin
        self._ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        self._ax.set_axis_off()

    def _get_outline(self, node: Node, padding: float = 0) -> NodeOutline:
        half_size = self._half_sizes[node] + padding
        return NodeOutline(half_size, half_size[1] * (1 if isinstance(node, GateNode) else 0.4))

    def _make_node_transform(self, node: Node) -> Transform:
        """Return the transform from points, relative to the node's center, to pixels."""
        points_to_pixels = Affine2D().scale(1 / POINTS_PER_INCH) + self._ax.figure.dpi_scale_trans
        return points_to_pixels + ScaledTranslation(*self._positions[node], self._ax.transData)  # type: ignore[call-arg]

    def _make_node_patch(self, node: Node, padding: float = 0, **style: Any) -> Patch:
        (half_width, half_height), corner_radius = self._get_outline(node, padding)
        return FancyBboxPatch(
            (-half_width, -half_height),
            2 * half_width,
            2 * half_height,
            boxstyle=f"round,pad=0,rounding_size={corner_radius}",
            transform=self._make_node_transform(node),
            **style,
        )

    def _draw_stripes(self, node: Node, colors: Sequence[str], box: Patch) -> None:
        """Fill `box` with one vertical stripe for each color."""
        half_width, half_height = self._half_sizes[node]
        width, transform = 2 * half_width / len(colors), self._make_node_transform(node)
        for index, color in enumerate(colors):
            corner = (index * width - half_width, -half_height)
            stripe = Rectangle(corner, width, 2 * half_height, color=color, linewidth=0, transform=transform)
            stripe.set(clip_path=box, zorder=3, in_layout=False)
            self._ax.add_artist(stripe)

    def _draw_node(self, node: Node, colors: Sequence[str], is_focus: bool) -> None:
        (text, font_size), (x, y), text_color = self._get_label(node), self._positions[node], DARK_GRAY
        if isinstance(node, GateNode):
            *colors, text_color = _GATE_COLORS[node.gate.operator]
        box = self._make_node_patch(
            node,
            facecolor=colors[0] if len(colors) == 1 else "none",
            edgecolor=DARK_GRAY,
            linewidth=1.8 if is_focus else 0.7,
            linestyle="--" if node in self._graph.external_genes else "-",
            zorder=3.1,
            clip_on=False,
            in_layout=False,
            gid=None if isinstance(node, GateNode) else node,
        )
        self._ax.add_artist(box)
        if len(colors) > 1:
            self._draw_stripes(node, colors, box)
        style: dict[str, Any] = {"size": font_size, "color": text_color, "zorder": 4, "in_layout": False}
        self._ax.text(x, y, text, ha="center", va="center_baseline", **style, **LITERAL_TEXT)

    def _draw_edge(self, edge: Edge, strength: float) -> None:
        start, end, curvature = self._routes[edge]
        if edge.is_regulatory:
            style = make_edge_style(SIGN_COLORS[edge.sign], strength)
            style["arrowstyle"] = _ARROW_STYLES[edge.sign]
            style["gid"] = " -> ".join(map(get_node_gene, edge.endpoints))
            style["mutation_scale"] = self._font_size * (0.6 + 0.4 * strength)
        else:
            style = make_edge_style(DARK_GRAY, 0.3) | {"color": DARK_GRAY, "arrowstyle": _ARROW_STYLES[1]}
            style["mutation_scale"] = self._font_size
        style["linewidth"] *= min(1, self._font_size / 10)
        gap = 0.3 * self._font_size if edge.sign < 0 else 0.5
        outlines = self._get_outline(edge.source), self._get_outline(edge.destination, gap)
        if edge.is_self_loop:  # It starts and ends on the box already.
            outlines = NodeOutline(np.zeros(2), 0), NodeOutline(np.full(2, gap), gap)
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            connectionstyle=ClippedArc(curvature, *outlines, self._ax.figure),
            linestyle=":" if edge.is_alternative else "-",
            joinstyle="miter",
            capstyle="butt",
            zorder=2 + strength / 2,
            clip_on=False,
            in_layout=False,
            **style,
        )
        self._ax.add_artist(arrow)
        if edge.is_alternative:
            # The arrowhead encodes the sign and is illegible when dotted, so a solid copy is clipped to it.
            arrowhead = copy(arrow)
            clip_path = self._make_node_patch(edge.destination, 0.8 * self._font_size)
            arrowhead.set(linestyle="-", gid=None, clip_on=True, clip_path=clip_path)
            self._ax.add_artist(arrowhead)

    def draw_graph(self, max_score: float, node_colors: NodeColors, focus_genes: Collection[str]) -> None:
        """Draw all nodes and edges. An edge that scores `max_score` has full width and color."""
        for node in self._positions:
            self._draw_node(
                node, node_colors.get(get_node_gene(node), [NEUTRAL_NODE_COLOR]), node in focus_genes
            )
        for edge in self._graph.edges:
            self._draw_edge(edge, (edge.score or 0) / max_score)

    def draw_score_labels(self) -> None:
        """Label each regulatory edge near its midpoint, avoiding nodes, other labels and other edges."""
        paths = {edge: sample_arc(*route) for edge, route in self._routes.items()}
        half_size, label_positions = self._font_size * np.array([1.2, 0.5]), np.empty((0, 2))
        node_boxes = self._get_obstacles(half_size + 0.8 * self._font_size)
        style: dict[str, Any] = {
            "size": 0.7 * self._font_size,
            "color": DARK_GRAY,
            "bbox": {"facecolor": "white", "linewidth": 0, "boxstyle": "round,pad=0.12"},
            "zorder": 2.9,
        }
        for edge in self._graph.regulatory_edges:
            candidates = paths[edge]
            other_edge_points = np.reshape([path for other, path in paths.items() if other != edge], (-1, 2))
            cost = np.abs(np.linspace(-1, 1, len(candidates)))
            cost += BoundingBoxes(other_edge_points, 1.3 * half_size).compute_overlap(candidates)
            cost += 20 * node_boxes.compute_overlap(candidates)
            cost += 20 * BoundingBoxes(label_positions, 2.4 * half_size).compute_overlap(candidates)
            x, y = candidates[cost.argmin()]
            label_positions = np.vstack([label_positions, (x, y)])
            self._ax.text(x, y, format_probability(edge.score or 0.0), ha="center", va="center", **style)
