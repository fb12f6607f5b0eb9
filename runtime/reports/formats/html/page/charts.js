// A histogram and a percentile curve of some durations, drawn by uPlot.
"use strict";

// Axes are linear in the logarithm of a duration, which takes 0 ns for this.
const LEAST_NS = 0.5;
const logOf = (ns) => Math.log2(Math.max(ns, LEAST_NS));

// Round values between two logarithms, spaced as closely as `most` of them allows.
function roundSplits(low, high, most) {
  const [least, greatest] = [2 ** low, 2 ** high];
  if (high - low < 2.5) return d3.ticks(least, greatest, Math.ceil(most / 1.5)).map(Math.log2);
  const decades = d3
    .range(Math.floor(Math.log10(least)), Math.log10(greatest))
    .map((power) => 10 ** power);
  const choices = [[1, 2, 5], [1, 3], [1]].map((digits) =>
    decades
      .flatMap((decade) => digits.map((digit) => digit * decade))
      .filter((value) => value >= Math.max(least, 1) && value <= greatest),
  );
  const values = choices.find((choice) => choice.length <= most) ?? choices[2];
  return values.filter((_, index) => index % Math.ceil(values.length / most) === 0).map(Math.log2);
}

function chartAxis(options) {
  const line = { stroke: themeValue("line"), width: 1 };
  return {
    stroke: themeValue("muted"),
    font: `11px ${themeValue("sans")}`,
    grid: line,
    ticks: { show: false },
    ...options,
  };
}

function durationAxis(size, pixelsPerLabel, length) {
  return chartAxis({
    size,
    splits: (plot, _, low, high) =>
      roundSplits(low, high, Math.max(2, length(plot) / pixelsPerLabel)),
    values: (_, splits) =>
      splits.map((split) =>
        formatDuration(2 ** split)
          .replace(/(\.\d*?)0+ /, "$1 ")
          .replace(". ", " "),
      ),
  });
}

// A titled chart. `describe(plot, index)` words the point under the pointer.
class Chart {
  static HEIGHT = 190;

  constructor(parent, title, ...controls) {
    this.readout = element("span.note");
    this.area = element("div");
    parent.append(
      element(
        "div.chart",
        element("div.bar", element("h4", title), this.readout, ...controls),
        this.area,
      ),
    );
  }

  draw(data, describe, options) {
    this.plot?.destroy();
    this.readout.textContent = "";
    const showPoint = ({ cursor }) => {
      this.readout.textContent = cursor.idx === null ? "" : describe(cursor.idx);
    };
    this.plot = new uPlot(
      {
        width: this.area.clientWidth,
        height: Chart.HEIGHT,
        padding: [10, 24, 0, 0],
        legend: { show: false },
        cursor: { y: false, drag: { x: false } },
        hooks: { setCursor: [showPoint] },
        ...options,
      },
      data,
      this.area,
    );
  }
}

class DistributionCharts {
  static MOST_BARS = 72;

  constructor(parent, noun = "call") {
    this.noun = noun;
    this.logCounts = Object.assign(element("input"), { type: "checkbox", checked: true });
    this.histogram = new Chart(parent, "Histogram", element("label", this.logCounts, "Log counts"));
    this.curve = new Chart(parent, "Percentiles");
    const redraw = () => this.bins && parent.clientWidth && this.draw();
    this.logCounts.onchange = redraw;
    listen("theme", redraw);
    onWidthChange(parent, redraw);
  }

  // `bins` holds ascending durations, each followed by its count. `statistics` has min_ns and max_ns.
  show({ bins, coarse }, statistics, mark) {
    const { min_ns: min, max_ns: max } = statistics;
    this.bins = d3
      .range(0, bins.length, 2)
      .map((index) => ({ ns: Math.max(min, Math.min(bins[index], max)), count: bins[index + 1] }));
    Object.assign(this, { coarse, min, max, mark, count: sumOf(this.bins, (bin) => bin.count) });
    this.draw();
  }

  draw() {
    this.drawHistogram();
    this.drawCurve();
  }

  drawHistogram() {
    // A bar spans several recorded bins, or its height would show how many it happens to hold.
    const octaves = logOf(this.max) - logOf(this.min);
    const finest = this.coarse ? 4 : 16;
    const step =
      1 / Math.min(finest, 2 ** Math.floor(Math.log2(DistributionCharts.MOST_BARS / octaves)));
    const barOf = (ns) => Math.floor(logOf(ns) / step);
    const first = barOf(this.min);
    const counts = new Array(barOf(this.max) - first + 1).fill(null);
    for (const { ns, count } of this.bins) counts[barOf(ns) - first] += count;

    const middles = counts.map((_, index) => (first + index + 0.5) * step);
    const margin = step * Math.max(1, (24 - counts.length) / 2);
    const estimate = this.mark === "~" ? "~" : "";
    const describe = (index) => {
      const [from, to] = [-step / 2, step / 2].map((offset) =>
        formatDuration(2 ** (middles[index] + offset)),
      );
      const count = counts[index] ?? 0;
      return `${from} to ${to}: ${estimate}${formatAmount(count, this.noun)}, ${formatShare(count / this.count)}`;
    };
    const isLog = this.logCounts.checked;
    const most = d3.max(counts);
    const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
    // Bars rise from below 1 on a log scale, so that a single slow call shows.
    const range = isLog ? [0.5, most * 1.5] : [0, most * 1.05];
    const splits = isLog
      ? d3.range(0, Math.log10(range[1])).map((power) => 10 ** power)
      : d3.ticks(...range, 4).filter(Number.isInteger);
    this.histogram.draw([middles, counts], describe, {
      scales: {
        x: { time: false, range: [middles[0] - margin, middles.at(-1) + margin] },
        y: { distr: isLog ? 3 : 1, range },
      },
      axes: [
        durationAxis(26, 70, (plot) => plot.width - 80),
        chartAxis({
          size: 48,
          splits: () => splits,
          filter: (_, all) => all,
          values: () => splits.map(compact),
        }),
      ],
      series: [
        {},
        {
          fill: themeValue("accent"),
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars({ size: [0.86, 40] }),
        },
      ],
    });
  }

  // Along the curve, each further nine of the percentile takes the same room.
  drawCurve() {
    const lastNines = Math.max(1, Math.log10(this.count) + 0.15);
    const nines = d3.range(0, 401).map((index) => (index / 400) * lastNines);
    const reached = d3.cumsum(this.bins, (bin) => bin.count);
    const durations = nines.map((place) => {
      const rank = Math.ceil(this.count * (1 - 10 ** -place) - 1e-9);
      if (rank >= this.count) return this.max;
      return rank <= 1 ? this.min : this.bins[d3.bisectLeft(reached, rank)].ns;
    });
    const name = (place) =>
      `p${Number((100 - 10 ** (2 - place)).toFixed(Math.max(0, Math.ceil(place) - 1)))}`;
    const describe = (index) =>
      `${name(nines[index])}: ${formatDuration(durations[index], this.mark)}`;
    const splits = [Math.log10(2), ...d3.range(1, lastNines + 1e-9, lastNines > 6 ? 2 : 1)];
    const [low, high] = [logOf(this.min), logOf(this.max)];
    const margin = Math.max(0.1, (high - low) / 16);
    this.curve.draw([nines, durations.map(logOf)], describe, {
      scales: { x: { time: false }, y: { range: [low - margin, high + margin] } },
      axes: [
        chartAxis({ size: 26, splits: () => splits, values: () => splits.map(name) }),
        durationAxis(62, 24, () => Chart.HEIGHT - 36),
      ],
      series: [
        {},
        {
          stroke: themeValue("accent"),
          fill: themeValue("accent-soft"),
          fillTo: low - margin,
          width: 2,
          points: { show: false },
        },
      ],
    });
  }
}
