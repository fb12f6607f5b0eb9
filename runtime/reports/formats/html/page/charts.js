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

  // The row's statistics start at `first`. `bins` holds ascending durations, each followed by its
  // count, and `curve` places in details.percentiles, each followed by the duration from there on.
  show({ chart, values }, first) {
    const { bins, coarse } = chart;
    const [min, max] = ["Min", "Max"].map((title) => values[first + STATISTICS.indexOf(title)]);
    this.bins = d3
      .range(0, bins.length, 2)
      .map((index) => ({ ns: Math.max(min, Math.min(bins[index], max)), count: bins[index + 1] }));
    Object.assign(this, { chart, coarse, min, max, count: sumOf(this.bins, (bin) => bin.count) });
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
    const describe = (index) => {
      const [from, to] = [-step / 2, step / 2].map((offset) =>
        formatDuration(2 ** (middles[index] + offset)),
      );
      const count = counts[index] ?? 0;
      return `${from} to ${to}: ${withNoun(formatCount(count, this.chart.count_mark), this.noun)}, ${formatShare(count / this.count)}`;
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
    const { curve, last, time_mark: mark } = this.chart;
    const percentiles = details.percentiles.slice(0, last + 1);
    const positionOf = (percentile) => 2 - Math.log10(100 - percentile);
    const durations = new Array(percentiles.length);
    for (let step = 0; step < curve.length; step += 2) durations.fill(curve[step + 1], curve[step]);
    const describe = (index) => `p${percentiles[index]}: ${formatDuration(durations[index], mark)}`;
    const nines = percentiles.filter((percentile) => /^(90|99|99\.9+)$/.test(percentile));
    const ticks = [50, ...nines.filter((_, index) => nines.length <= 6 || index % 2 === 0)];
    const [low, high] = [logOf(this.min), logOf(this.max)];
    const margin = Math.max(0.1, (high - low) / 16);
    this.curve.draw([percentiles.map(positionOf), durations.map(logOf)], describe, {
      scales: { x: { time: false }, y: { range: [low - margin, high + margin] } },
      axes: [
        chartAxis({
          size: 26,
          splits: () => ticks.map(positionOf),
          values: () => ticks.map((percentile) => `p${percentile}`),
        }),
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
