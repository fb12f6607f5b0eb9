// The functions and source lines of a sampled run.
"use strict";

if (details.sampled_functions) {
  const [EVENT_SHARE, EVENTS, SAMPLES, IN_KERNEL] = d3.range(4);

  const showTable = (id, title, rows, emptyText) =>
    new Table(byId(`${id}-table`), {
      rows,
      columns: [
        codeColumn(
          title,
          (row) => row.name,
          (row) => row.remark.trim(),
        ),
        {
          ...figureColumn("Share", EVENT_SHARE),
          cell: (row) =>
            shareBar(
              withPercentSign(row.texts[EVENT_SHARE]),
              row.values[EVENTS] / rows[0].values[EVENTS],
            ),
        },
        figureColumn(report.unit === "ns" ? "CPU time" : "Events", EVENTS, 128),
        figureColumn("Samples", SAMPLES, 100),
        ...(rows.some((row) => row.values[IN_KERNEL] !== null)
          ? [figureColumn("Kernel %", IN_KERNEL)]
          : []),
      ],
      sortBy: "Share",
      visibleRows: 10,
      emptyText,
      search: {
        input: byId(`${id}-search`),
        counter: byId(`${id}-count`),
        text: (row) => `${row.name} ${row.remark}`,
      },
    });

  showSection("samples");
  showTable("sampled-function", "Function", details.sampled_functions, "There are no samples.");
  showTable(
    "sampled-line",
    "Line",
    details.sampled_lines,
    "No sample has a source line: build with -g, or install the debug symbols.",
  );
}
