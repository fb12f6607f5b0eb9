// The table of functions, and the distribution of the one that is selected.
"use strict";

{
  const { functions } = report;
  const charts = new DistributionCharts(byId("function-charts"));
  const showsModules = functions.some((row) => row.module !== functions[0].module);
  const hasOffCpu = functions.some((row) => row.values[OFF_CPU] !== null);

  const openEndsOf = (row) =>
    ["unfinished", "unwound"]
      .filter((key) => row[key])
      .map((key) => `${row[key]} ${key}`);

  const remarkOf = (row) =>
    [
      ...(showsModules && !row.name.includes("@") ? [row.module] : []),
      ...openEndsOf(row).map((text) => `(${text})`),
    ].join(" ");

  const notesOf = (row) =>
    [
      `${row.module} at ${row.address}`,
      `${withNoun(row.texts[CALLS], "call")}, ${row.timed} timed`,
      ...openEndsOf(row),
      row.deviation && `standard deviation ${row.deviation}`,
      row.counted,
      row.reason && `counted but not timed: ${row.reason}`,
      row.chart?.coarse && "the charts are within 9%",
    ]
      .filter(Boolean)
      .join(" \u00b7 ");

  const showFunction = (row) => {
    byId("function").hidden = false;
    byId("function-name").textContent = row.name;
    byId("function-notes").textContent = notesOf(row);
    byId("function-slowest").hidden = !row.slowest.length;
    byId("function-slowest").onclick = () => announce("show-slowest", row);
    byId("function-flame").hidden = !row.values[TOTAL];
    byId("function-flame").onclick = () => announce("show-in-flame", row);
    byId("function-charts").hidden = !row.chart;
    if (row.chart) charts.show(row, FIRST_STATISTIC);
  };

  const table = new Table(byId("function-table"), {
    rows: functions,
    columns: [
      codeColumn("Function", (row) => row.name, remarkOf),
      {
        title: "Self %",
        width: 80,
        value: (row) => row.values[SELF],
        cell: (row) =>
          shareBar(withPercentSign(row.texts[SHARE]), row.values[SELF] / functions[0].values[SELF]),
      },
      figureColumn("Self", SELF),
      figureColumn("Total", TOTAL),
      ...(hasOffCpu ? [figureColumn("Off CPU", OFF_CPU)] : []),
      figureColumn("Calls", CALLS, 112),
      ...statisticColumns(FIRST_STATISTIC),
    ],
    sortBy: "Self",
    visibleRows: 10,
    emptyText: "No probed function was called.",
    search: {
      input: byId("function-search"),
      counter: byId("function-count"),
      text: (row) => `${row.name} ${row.module}`,
    },
    onSelect: showFunction,
  });
  listen("select-function", (row) => table.reveal(row));

  byId("legend").textContent = details.legend.join(" \u2003 ");
}
