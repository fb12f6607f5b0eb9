// Where and how the profile was recorded, and what was left out of it.
"use strict";

{
  const { clock, machine } = report;
  fillFacts(byId("machine"), [
    ["Host", machine?.host],
    ["Processor", machine?.cpu],
    ["CPUs", machine?.cpu_count],
    ["Kernel", machine?.kernel],
  ]);

  const sources = {
    tsc: `TSC at ${(clock.hz / 1e9).toFixed(3)} GHz`,
    kernel: "The kernel's, not the TSC",
  };
  fillFacts(byId("clock"), [
    ["Source", sources[clock.source]],
    [
      "A timed call adds",
      clock.probe_cost_ns === null ? null : `${details.probe_cost}, taken out of the times`,
    ],
    ["A count adds", details.count_cost],
    ["Lost events", formatCount(report.lost_events)],
  ]);

  new Table(byId("process-table"), {
    rows: report.processes,
    columns: [
      { ...codeColumn("Command", (process) => process.command), grow: 4 },
      {
        title: "State",
        value: (process) => (process.state === "unknown" ? "end not recorded" : process.state),
      },
      { title: "PID", width: 100, value: (process) => process.pid },
    ],
    emptyText: "None.",
  });

  const knownShare = (module) =>
    module.code_bytes === null ? null : module.known_code_bytes / module.code_bytes;
  new Table(byId("module-table"), {
    rows: report.modules.map((row, index) => ({ ...row, share: details.known_code_shares[index] })),
    columns: [
      codeColumn("Module", (module) => module.path ?? module.name),
      codeColumn("Build ID", (module) => module.build_id),
      countColumn("Functions", "functions"),
      countColumn("Selected", "selected"),
      countColumn("Probed", "probed"),
      {
        title: "Code in functions",
        width: 150,
        value: knownShare,
        cell: (module) => withPercentSign(module.share),
      },
    ],
    emptyText: "None.",
  });

  new Table(byId("skipped-table"), {
    rows: report.skipped,
    columns: [
      codeColumn(
        "Function",
        (row) => row.name,
        (row) => (row.name.includes("@") ? "" : row.module),
      ),
      { title: "Reason", value: (row) => row.reason },
    ],
    emptyText: "None: every selected function was probed.",
    search: {
      input: byId("skipped-search"),
      counter: byId("skipped-count"),
      text: (row) => `${row.name} ${row.module} ${row.reason}`,
    },
  });
}
