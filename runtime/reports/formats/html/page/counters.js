// Performance counters: the program's, each thread's and each named function's.
"use strict";

if (report.counters.length) {
  showSection("counters");
  const wasReset = report.processes.some((process) => process.reset_at_ns !== null);
  byId("counter-note").textContent = wasReset ? "The program's and the threads' were not reset." : "";

  const line = (name, value, remark) =>
    element("li", element("span.code", name), element("span.number", value), element("span.note", remark));
  fill(byId("program-counters"), [
    ...report.counters.map((counter, index) =>
      line(
        counter.name,
        counter.status ?? details.program_counters.texts[index],
        counter.reason ?? [counter.source, counter.note].filter(Boolean).join("; "),
      ),
    ),
    ...report.metrics.map((metric, index) =>
      line(metric.name, details.metrics[index], metric.reason ?? metric.unit),
    ),
  ]);

  new Table(byId("function-counter-table"), {
    rows: report.functions.flatMap((owner) =>
      (owner.counters ?? []).map((row) => ({ ...row, owner })),
    ),
    columns: [
      codeColumn("Function", (row) => row.owner.name),
      codeColumn("Counter", (row) => row.name),
      figureColumn("Total", 0, 104),
      ...statisticColumns(1, 104),
    ],
    emptyText: "None were counted. Name functions in PROBE_FUNCS to count their calls.",
  });

  new Table(byId("thread-counter-table"), {
    rows: report.thread_counters.map((row, index) => ({ ...row, ...details.thread_counters[index] })),
    columns: [
      codeColumn(
        "Thread",
        (thread) => `${thread.tid} ${thread.name}`,
        (thread) => (thread.threads > 1 ? `and ${formatCount(thread.threads - 1)} later` : ""),
      ),
      { title: "PID", width: 100, value: (thread) => thread.pid },
      ...report.counters.flatMap(({ name, value }, index) =>
        value === null ? [] : [figureColumn(name, index, Math.max(120, 8 * name.length + 24))],
      ),
    ],
    emptyText: "None.",
  });
}
