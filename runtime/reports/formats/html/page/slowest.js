// The slowest calls of the named functions, and what is known of the one that is selected.
"use strict";

{
  const calls = report.functions.flatMap((row) => row.slowest.map((call) => ({ ...call, row })));

  const formatValue = (value) =>
    value === null ? NOT_MEASURED : typeof value === "string" ? `"${value}"` : String(value);
  const valuesOf = (call) => call.args.map(formatValue).join(", ");
  const remarkLine = (text) => element("li", element("span.note", text));

  const stackLines = (call) => {
    if (!call.stack.length) return [remarkLine("The stack was not captured.")];
    const lines = call.stack.map((name, index) =>
      element(
        "li",
        element("span.code", call.stack_inlined[index] ? `${name} (inlined)` : name),
        element("span.note", call.sources[index] ?? call.stack_modules[index] ?? ""),
      ),
    );
    return call.stack_cut ? [...lines, remarkLine("The outer frames are missing.")] : lines;
  };

  const insideLines = (call) => {
    if (!call.inside.length) return [remarkLine("None were recorded.")];
    return call.inside.map((inner) => {
      const name = element("span.code", inner.name);
      name.style.paddingLeft = `${Math.min(inner.depth, 16) * 14}px`;
      return element(
        "li",
        name,
        element("span.note", withNoun(inner.calls_text, "call")),
        shareBar(inner.time_text, inner.ns / call.ns),
      );
    });
  };

  const showCall = (call) => {
    const [time, offCpu, beganAt] = call.texts;
    byId("slow-call").hidden = false;
    byId("slow-name").textContent = call.row.name;
    byId("slow-summary").textContent = [
      time,
      call.off_cpu_ns === null ? "time off the CPU not measured" : `${offCpu} off the CPU`,
      `began ${beganAt} into the run`,
      `thread ${call.tid} of process ${call.pid}`,
    ].join(" \u00b7 ");
    fillFacts(
      byId("slow-values"),
      call.args
        .map((value, index) => [call.arg_names[index], formatValue(value)])
        .concat(call.counted ? [["counted", call.counted]] : []),
    );
    fill(byId("slow-stack"), stackLines(call));
    fill(byId("slow-inside"), insideLines(call));
  };

  const table = new Table(byId("slow-table"), {
    rows: calls,
    columns: [
      codeColumn("Function", (call) => call.row.name),
      { ...codeColumn("Values", valuesOf), grow: 2 },
      codeColumn("Caller", (call) => call.stack[0] ?? null),
      ...["Duration", "Off CPU", "Began at"].map((title, index) => figureColumn(title, index)),
      { title: "Thread", width: 96, value: (call) => call.tid },
    ],
    sortBy: "Duration",
    emptyText:
      "None were kept. Name functions in PROBE_FUNCS to keep their slowest calls, and use PROBE_ARGS for their arguments.",
    search: {
      input: byId("slow-search"),
      counter: byId("slow-count"),
      text: (call) => `${call.row.name} ${valuesOf(call)}`,
    },
    onSelect: showCall,
  });

  listen("show-slowest", (row) => {
    table.find(row.name);
    table.reveal(calls.find((call) => call.row === row));
    byId("slowest").scrollIntoView();
  });
}
