// Node positions that fill the graph's container at zoom 1, so that labels keep their size.

const LAYOUT_MARGIN = { x: 55, y: 28 };
// Distances are measured with x divided by this, because nodes are wider than they are high.
const NODE_ASPECT_RATIO = 1.6;
const MAX_NODE_SPACING = 130;
const REPULSION_ITERATION_COUNT = 150;

/** Scale each coordinate of `points` to run from 0 to its `size`. */
function stretchPoints(points, size) {
  for (const axis of ["x", "y"]) {
    const values = points.map((point) => point[axis]);
    const lower = Math.min(...values);
    const extent = Math.max(...values) - lower;
    for (const point of points) point[axis] = size[axis] * (extent > 1 ? (point[axis] - lower) / extent : 0.5);
  }
}

/** Push apart the points that are closer than `minDistance`, within `size`. */
function repelPoints(points, size, minDistance) {
  for (let iteration = 0; iteration < REPULSION_ITERATION_COUNT; iteration++) {
    for (const point of points) {
      for (const other of points) {
        const distance = Math.hypot((point.x - other.x) / NODE_ASPECT_RATIO, point.y - other.y);
        if (distance === 0 || distance >= minDistance) continue;
        const stiffness = 0.2 * (minDistance / distance - 1);
        for (const axis of ["x", "y"]) {
          point[axis] = Math.min(size[axis], Math.max(0, point[axis] + stiffness * (point[axis] - other[axis])));
        }
      }
    }
  }
}

function layOutGraph(graph) {
  const nodes = graph.nodes();
  // A fixed start makes the force-directed layout the same at every visit.
  graph.layout({ name: "circle", radius: 12 * nodes.length }).run();
  graph.layout({ name: "cose", animate: false, idealEdgeLength: 45, nodeRepulsion: 30000, componentSpacing: 60 }).run();

  // A narrow container gets a layout of the usual width, which `fit` then shrinks.
  const fullSize = { x: Math.max(graph.width(), 700) - 2 * LAYOUT_MARGIN.x, y: graph.height() - 2 * LAYOUT_MARGIN.y };
  const fullSpacing = Math.sqrt((fullSize.x * fullSize.y) / (NODE_ASPECT_RATIO * nodes.length));
  const scale = Math.min(1, MAX_NODE_SPACING / fullSpacing);
  const size = { x: scale * fullSize.x, y: scale * fullSize.y };
  const points = nodes.map((node) => ({ ...node.position() }));
  stretchPoints(points, size);
  repelPoints(points, size, 0.9 * scale * fullSpacing);
  nodes.positions((_, index) => points[index]);
  graph.maxZoom(1.2).fit(12).maxZoom(4);
}
