/* The program's counters in the formats of perf stat and PerfSuite, and samples in the latter. */
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/formats/hwpc_report.h"
#include "runtime/reports/writing/perf_stat_writer.h"

#include <unistd.h>

static char *explain_absence(void)
{
    return xstrdup("this format holds counters, and the run has none: record some with "
                   "PROBE_COUNTERS, such as task-clock,page-faults");
}

char *report_write_perf_stat(FILE *out, const struct profile *profile)
{
    if (!profile->counts)
        return explain_absence();
    metric_array metrics = counts_program_metrics(profile->counts);
    perf_stat_write_csv(out, &profile->counts->program, &metrics, ",", NULL);
    free(metrics.items);
    return NULL;
}

void report_write_perf_stat_notes(FILE *out, const struct profile *profile)
{
    perf_stat_write_notes(out, &profile->counts->program, &(metric_array){0}, "probe: ");
}

static struct hwpc_facts facts_of(const struct profile *profile)
{
    const struct profile_sampling *sampling = profile->sampling;
    if (sampling)
        return (struct hwpc_facts){.machine = &profile->machine,
                                   .command = sampling->command,
                                   .wall_seconds = sampling->elapsed_ns / 1e9,
                                   .user_seconds = sampling->user_ns / 1e9,
                                   .system_seconds = sampling->system_ns / 1e9};
    return (struct hwpc_facts){.machine = &profile->machine,
                               .command = profile->processes.items->command,
                               .pid = profile->processes.items->pid,
                               .wall_seconds = profile->counts->elapsed_ns / 1e9,
                               .clock_hz = profile->has_tsc ? profile->clock_hz : 0};
}

char *report_write_xml(FILE *out, const struct profile *profile)
{
    if (!profile->sampling && (!profile->counts || !profile->processes.count))
        return explain_absence();
    struct hwpc_facts facts = facts_of(profile);
    /* A profile does not keep the caches and memory, so they are known only on its own machine. */
    const struct machine here = machine_describe();
    struct processor processor = processor_identify();
    if (strcmp(here.host, profile->machine.host) == 0 &&
        strcmp(here.cpu, profile->machine.cpu) == 0) {
        processor_find_caches(&processor);
        facts.processor = &processor;
        facts.memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    }
    if (profile->sampling)
        hwpc_profile_write(out, &facts, profile);
    else
        hwpc_report_write(out, &facts, &profile->counts->program);
    return NULL;
}
