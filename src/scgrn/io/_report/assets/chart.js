// One gene over time: the means of its bins, and a curve on each branch.

const CHART = { left: 52, right: 470, top: 8, bottom: 222, width: 480, height: 262 };

/** Return about five round values from `lower` to `upper`. */
function computeTicks(lower, upper) {
  const magnitude = 10 ** Math.floor(Math.log10((upper - lower) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => (upper - lower) / size <= 6);
  const first = Math.ceil(lower / step);
  const length = Math.floor(upper / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(10)));
}

function createAxes(timeTicks, valueTicks, toX, toY) {
  const { left, right, top, bottom, height } = CHART;
  const valueLabelTransform = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
  return [
    ...valueTicks.flatMap((value) => [
      createSvg("line", { class: "grid", x1: left, x2: right, y1: toY(value), y2: toY(value) }),
      createSvg("text", { x: left - 6, y: toY(value) + 4, "text-anchor": "end" }, String(value)),
    ]),
    ...timeTicks.map((time) => createSvg("text", { x: toX(time), y: bottom + 16 }, String(time))),
    createSvg("path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` }),
    createSvg("text", { x: (left + right) / 2, y: height - 4 }, report.timeLabel),
    createSvg("text", { transform: valueLabelTransform }, report.valueLabel),
  ];
}

function drawChart(svg, gene, encodedCurve) {
  const [lower, upper] = gene.range;
  const endTime = Math.max(...report.branches.map((branch) => branch.times.at(-1)));
  const toX = (time) => CHART.left + 4 + ((CHART.right - CHART.left - 4) * time) / endTime;
  const toY = (value) => CHART.bottom - 4 - ((CHART.bottom - CHART.top - 4) * (value - lower)) / (upper - lower);
  const listPoints = (branch, values) =>
    branch.times
      .map((time, index) => [toX(time), toY(values[branch.start + index])])
      .filter(([, y]) => Number.isFinite(y));
  const observed = decodeCurve(gene, gene.observed);
  const curve = decodeCurve(gene, encodedCurve);

  svg.setAttribute("viewBox", `0 0 ${CHART.width} ${CHART.height}`);
  svg.setAttribute("aria-label", `${gene.name} over time`);
  svg.replaceChildren(
    ...createAxes(computeTicks(0, endTime), computeTicks(lower, upper), toX, toY),
    ...report.branches.flatMap((branch) =>
      listPoints(branch, observed).map(([cx, cy]) => createSvg("circle", { cx, cy, r: 2.2, fill: branch.color })),
    ),
    ...report.branches.map((branch) =>
      createSvg("polyline", { points: listPoints(branch, curve).join(" "), stroke: branch.color }),
    ),
  );
}
