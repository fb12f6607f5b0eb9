// The top of the page: what ran, a few totals, and the warnings.
"use strict";

{
  const { functions, machine, modules, processes } = report;
  const command = processes[0]?.command ?? "No process was recorded";
  document.title = `${command} - libprobe`;
  byId("command").textContent = command;
  byId("origin").textContent = machine?.started_at
    ? `${machine.started_at.replace("T", " ").replace("Z", " UTC")} on ${machine.host}`
    : "";

  const isTimed = functions.some((row) => row.self_ns !== null);
  fillFacts(byId("totals"), [
    [
      "Time in probed functions",
      formatDuration(
        isTimed ? allSelfNs : null,
        functions.map(marks.self).reduce(combineMarks, ""),
      ),
    ],
    ["Calls", formatCount(sumOf(functions, (row) => row.calls))],
    ["Functions called", formatCount(functions.length)],
    ["Probed", formatCount(sumOf(modules, (module) => module.probed))],
    ["Skipped", formatCount(report.skipped.length)],
    ["Processes", formatCount(processes.length)],
  ]);

  fill(
    byId("warnings"),
    report.warnings.map((warning) => element("li", warning)),
  );
  byId("warnings").hidden = !report.warnings.length;
}
