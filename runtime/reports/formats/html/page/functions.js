// The table of functions, and the distribution of the one that is selected.
"use strict";

{
  const { functions } = report;
  const charts = new DistributionCharts(byId("function-charts"));
  const showsModules = functions.some((row) => row.module !== functions[0].module);
  const hasOffCpu = functions.some((row) => row.off_cpu_ns !== null);
  const shareOf = (row) => (row.self_ns === null || !allSelfNs ? null : row.self_ns / allSelfNs);

  const openEndsOf = (row) =>
    ["unfinished", "unwound"]
      .filter((key) => row[key])
      .map((key) => `${formatCount(row[key])} ${key}`);

  const remarkOf = (row) =>
    [
      ...(showsModules && !row.name.includes("@") ? [row.module] : []),
      ...openEndsOf(row).map((text) => `(${text})`),
    ].join(" ");

  const notesOf = (row) =>
    [
      `${row.module} at ${row.address}`,
      `${formatAmount(row.calls, "call")}, ${row.timed === row.calls ? "all" : formatCount(row.timed)} timed`,
      ...openEndsOf(row),
      row.stddev_ns !== null &&
        `standard deviation ${formatDuration(row.stddev_ns, row.estimated ? "~" : "")}`,
      describeCounters(row),
      row.reason && `counted but not timed: ${row.reason}`,
      row.distribution.coarse && row.timed && "the charts are within 9%",
    ]
      .filter(Boolean)
      .join(" \u00b7 ");

  const showFunction = (row) => {
    byId("function").hidden = false;
    byId("function-name").textContent = row.name;
    byId("function-notes").textContent = notesOf(row);
    byId("function-slowest").hidden = !row.slowest.length;
    byId("function-slowest").onclick = () => announce("show-slowest", row);
    byId("function-flame").hidden = !row.total_ns;
    byId("function-flame").onclick = () => announce("show-in-flame", row);
    const hasDurations = row.distribution.bins.length > 0;
    byId("function-charts").hidden = !hasDurations;
    if (hasDurations) charts.show(row.distribution, row, marks.durations(row));
  };

  const table = new Table(byId("function-table"), {
    rows: functions,
    columns: [
      codeColumn("Function", (row) => row.name, remarkOf),
      {
        title: "Self %",
        width: 80,
        value: shareOf,
        cell: (row) => shareBar(formatShare(shareOf(row)), row.self_ns / functions[0].self_ns),
      },
      durationColumn("Self", "self_ns", marks.self),
      durationColumn("Total", "total_ns", marks.total),
      ...(hasOffCpu ? [durationColumn("Off CPU", "off_cpu_ns")] : []),
      countColumn("Calls", "calls", 112),
      ...statisticColumns(marks.durations),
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

  const isMarked = (mark) =>
    functions.some(
      (row) => row.total_ns !== null && Object.values(marks).some((markOf) => markOf(row) === mark),
    );
  byId("legend").textContent = [
    isMarked("~") &&
      "~ estimated from samples; counts are exact. Name a function, or set PROBE_TIMING=all, to time every call.",
    isMarked(">") && "> at least: the end of some calls was not seen.",
    functions.some((row) => !row.timed) && "- not measured.",
  ]
    .filter(Boolean)
    .join(" \u2003 ");
}
