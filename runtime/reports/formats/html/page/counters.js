// Performance counters: the program's, each thread's and each named function's.
"use strict";

const markOfCounter = (counter) => (counter.lower_bound ? ">" : counter.estimated ? "~" : "");

function formatCounter(name, value, mark = "") {
  if (value === null) return NOT_MEASURED;
  if (report.counters.some((counter) => counter.name === name && counter.unit === "ns")) {
    return formatDuration(value, mark);
  }
  return mark + formatCount(value < 100 ? Number(value.toPrecision(3)) : Math.round(value));
}

// The counters of a call or a segment, each divided by `passes`, and its metrics.
function describeCounters({ counters, metrics }, passes = 1) {
  const estimate = (name) => (report.counters.find((each) => each.name === name)?.estimated ? "~" : "");
  return [
    ...Object.entries(counters)
      .filter(([, value]) => value !== null)
      .map(([name, value]) => `${formatCounter(name, value / passes, estimate(name))} ${name}`),
    ...Object.entries(metrics ?? {}).map(([name, value]) => `${name} ${formatCounter(name, value)}`),
  ].join(", ");
}

if (report.counters.length) {
  showSection("counters");
  const wasReset = report.processes.some((process) => process.reset_at_ns !== null);
  byId("counter-note").textContent = wasReset ? "The program's and the threads' were not reset." : "";

  const line = (name, value, remark) =>
    element("li", element("span.code", name), element("span.number", value), element("span.note", remark));
  fill(byId("program-counters"), [
    ...report.counters.map((counter) =>
      line(
        counter.name,
        counter.status ?? formatCounter(counter.name, counter.value, markOfCounter(counter)),
        counter.reason ?? [counter.source, counter.note].filter(Boolean).join("; "),
      ),
    ),
    ...report.metrics.map((metric) =>
      line(
        metric.name,
        formatCounter(metric.name, metric.value, metric.estimated ? "~" : ""),
        metric.reason ?? metric.unit,
      ),
    ),
  ]);

  const amountColumn = (title, key, mark) => ({
    title,
    width: 104,
    value: (row) => row[key],
    cell: (row) => formatCounter(row.name, row[key], mark(row)),
  });
  const perCall = { Mean: "mean", Min: "min", p50: "p50", p90: "p90", p99: "p99", Max: "max" };
  new Table(byId("function-counter-table"), {
    rows: report.functions.flatMap((owner) =>
      (owner.counter_statistics ?? []).filter((row) => row.value !== null).map((row) => ({ ...row, owner })),
    ),
    columns: [
      codeColumn("Function", (row) => row.owner.name),
      codeColumn("Counter", (row) => row.name),
      amountColumn("Total", "value", markOfCounter),
      ...Object.entries(perCall).map(([title, key]) =>
        amountColumn(title, key, (row) => (row.estimated ? "~" : "")),
      ),
    ],
    emptyText: "None were counted. Name functions in PROBE_FUNCS to count their calls.",
  });

  new Table(byId("thread-counter-table"), {
    rows: report.thread_counters,
    columns: [
      codeColumn(
        "Thread",
        (thread) => `${thread.tid} ${thread.name}`,
        (thread) => (thread.threads > 1 ? `and ${formatCount(thread.threads - 1)} later` : ""),
      ),
      { title: "PID", width: 100, value: (thread) => thread.pid },
      ...report.counters
        .filter((counter) => counter.value !== null)
        .map(({ name, estimated }) => ({
          title: name,
          width: Math.max(120, 8 * name.length + 24),
          value: (thread) => thread.counters[name],
          cell: ({ counters, lower_bound }) =>
            formatCounter(name, counters[name], markOfCounter({ lower_bound, estimated })),
        })),
    ],
    emptyText: "None.",
  });
}
