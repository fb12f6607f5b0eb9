// Transactions by category, route and segment, and the slowest against the median one.
"use strict";

if (report.transaction_totals.length) {
  const segmentName = (segment) => `${segment.from} > ${segment.to}`;
  const routeName = ({ points, cut }) =>
    [...points.slice(0, -1), ...(cut ? ["..."] : []), points.at(-1)].join(" > ");

  // In the order of details.transaction_lines.
  const lines = [];
  const addCategory = (category, name) => {
    lines.push({ ...category, name, depth: 0 });
    for (const route of category.routes) {
      const isAlone = category.routes.length === 1;
      const isSegment = route.segments.length === 1;
      lines.push({
        ...route,
        name: routeName(route),
        owner: name,
        depth: 1,
        isHidden: isAlone || isSegment,
      });
      for (const segment of route.segments) {
        lines.push({
          ...segment,
          name: isSegment ? routeName(route) : segmentName(segment),
          owner: name,
          depth: isAlone || isSegment ? 1 : 2,
        });
      }
    }
  };
  let next = 0;
  for (const total of report.transaction_totals) {
    const categories = report.transactions.slice(next, (next += total.categories));
    const named = (row) => `${row.name} [${row.category ?? "(none)"}]`;
    const isPlain = categories.length > 1 || categories[0].category === null;
    addCategory(total, isPlain ? total.name : named(categories[0]));
    if (categories.length > 1) for (const row of categories) addCategory(row, named(row));
  }
  lines.forEach((line, index) => Object.assign(line, details.transaction_lines[index]));
  const [TIME_SHARE, COUNT, MEAN] = d3.range(3);

  const charts = new DistributionCharts(byId("transaction-charts"), "transaction");
  const countersOf = (line) =>
    line.counted
      ? `for one pass: ${line.counters_text ?? NOT_MEASURED}`
      : line.counted === 0 && "not counted, as it changes threads";

  const showLine = (line) => {
    byId("transaction-name").textContent = line.owner ? `${line.owner}: ${line.name}` : line.name;
    byId("transaction-notes").textContent = [
      `${line.texts[COUNT]} complete`,
      line.never_ended && `${formatCount(line.never_ended)} never ended`,
      line.never_began && `${formatCount(line.never_began)} ended with no beginning`,
      line.deviation && `standard deviation ${line.deviation}`,
      line.remark,
      countersOf(line),
    ]
      .filter(Boolean)
      .join(" \u00b7 ");
    byId("transaction-charts").hidden = !line.chart;
    if (line.chart) charts.show(line, MEAN);
  };

  const indented = (line) => {
    const name = element(line.depth ? "span.code" : "strong.code", line.name);
    name.style.paddingLeft = `${16 * line.depth}px`;
    return name;
  };

  showSection("transactions");
  new Table(byId("transaction-table"), {
    rows: lines.filter((line) => !line.isHidden),
    columns: [
      { title: "Transaction", value: (line) => line.name, cell: indented },
      {
        ...figureColumn("Time %", TIME_SHARE),
        cell: ({ texts, values }) =>
          shareBar(withPercentSign(texts[TIME_SHARE]), values[TIME_SHARE] / 100),
      },
      figureColumn("Count", COUNT, 100),
      {
        title: "Incomplete",
        width: 96,
        value: (line) => line.incomplete ?? null,
        cell: (line) => (line.depth ? "" : formatCount(line.incomplete)),
      },
      ...statisticColumns(MEAN),
    ],
    visibleRows: 12,
    search: {
      input: byId("transaction-search"),
      counter: byId("transaction-count"),
      text: (line) => `${line.owner ?? ""} ${line.name}`,
    },
    onSelect: showLine,
  });

  // A bar of a segment, on a scale that both timelines share.
  const timelineBar = (kind, start, ns, scale) => {
    const bar = element(`span.${kind}`);
    bar.style.marginLeft = `${(100 * start) / scale}%`;
    bar.style.width = `${(100 * ns) / scale}%`;
    return bar;
  };

  const timelineOf = (slow) => {
    const scale = Math.max(slow.ns, sumOf(slow.segments, (segment) => segment.median_ns ?? 0));
    let [start, medianStart] = [0, 0];
    return slow.segments.map((segment, index) => {
      const { ns, median_ns: median, from_tid: from, to_tid: to } = segment;
      const isWorst = index === slow.worst_segment && !(median >= ns);
      const line = element(
        isWorst ? "li.worst" : "li",
        element("span.code", segmentName(segment)),
        element("span.note", from === to ? `thread ${from}` : `${from} > ${to}`),
        element(
          "span.timeline",
          timelineBar("this", start, ns, scale),
          ...(median === null ? [] : [timelineBar("median", medianStart, median, scale)]),
        ),
        element("span.number", slow.segment_texts[index]),
        element("span.number.note", slow.median_texts[index]),
      );
      start += ns;
      medianStart += median ?? 0;
      return line;
    });
  };

  const showSlow = (slow) => {
    byId("slow-transaction").hidden = false;
    byId("slow-transaction-name").textContent =
      `${slow.name}: ${slow.texts[0]}, against the median one's ${slow.texts[1]}`;
    fill(byId("slow-timeline"), timelineOf(slow));
  };

  new Table(byId("slow-transaction-table"), {
    rows: report.transaction_totals
      .flatMap(({ name, slowest }) => slowest.map((slow) => ({ ...slow, name })))
      .map((slow, index) => ({ ...slow, ...details.slow_transactions[index] })),
    columns: [
      codeColumn("Transaction", (slow) => slow.name, (slow) => slow.category ?? ""),
      codeColumn("Furthest from the median", (slow) => segmentName(slow.segments[slow.worst_segment])),
      { title: "Key", width: 140, value: (slow) => slow.key, cell: (slow) => slow.key_text },
      ...["Duration", "Median", "Began at"].map((title, index) => figureColumn(title, index)),
    ],
    sortBy: "Duration",
    emptyText: "None were kept.",
    onSelect: showSlow,
  });
}
