// The top of the page: what ran, a few totals, and the warnings.
"use strict";

{
  const { functions, machine, modules, processes } = report;
  const command = report.command ?? processes[0]?.command ?? "No process was recorded";
  document.title = `${command} - libprobe`;
  byId("command").textContent = command;
  byId("origin").textContent = machine?.started_at
    ? `${machine.started_at.replace("T", " ").replace("Z", " UTC")} on ${machine.host}`
    : "";

  const ofFunctions = [
    ["Time in probed functions", details.self_time],
    ["Calls", details.calls],
    ["Functions called", formatCount(functions.length)],
    ["Probed", formatCount(sumOf(modules, (module) => module.probed))],
    ["Skipped", formatCount(report.skipped.length)],
  ];
  const totals = report.transaction_totals;
  const ofTransactions = [
    ["Transactions", formatCount(sumOf(totals, (row) => row.count))],
    ["Incomplete", formatCount(sumOf(totals, (row) => row.incomplete))],
  ];
  const isSampled = "sampled_events" in details;
  const modes = report.domain === "all" ? "all modes" : `${report.domain} mode`;
  const ofSamples = isSampled && [
    [`${report.event}, in ${modes}`, details.sampled_events],
    ["Samples", formatCount(report.samples)],
    ["Lost", formatCount(report.lost_samples)],
    ["Threads", formatCount(report.threads)],
  ];
  const hasFunctions = !isSampled && (!totals.length || modules.some((module) => module.selected));
  for (const id of ["functions", "flame", "slowest"]) showSection(id, hasFunctions);
  fillFacts(byId("totals"), [
    ...(totals.length ? ofTransactions : []),
    ...(ofSamples || []),
    ...(hasFunctions ? ofFunctions : []),
    ["Processes", formatCount(processes.length)],
  ]);

  fill(
    byId("warnings"),
    report.warnings.map((warning) => element("li", warning)),
  );
  byId("warnings").hidden = !report.warnings.length;
}
