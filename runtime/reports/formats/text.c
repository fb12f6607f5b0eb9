#include "runtime/reports/formats/formats.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/listing.h"
#include "runtime/reports/views/slowest_text.h"
#include "runtime/reports/views/spread.h"
#include "runtime/reports/views/transactions.h"
#include "runtime/reports/writing/table.h"
#include "runtime/reports/writing/units.h"

#include <inttypes.h>
#include <math.h>

enum {
    SUMMARY_ROWS = 15,
    LISTED_PROCESSES = 8,
    LISTED_SKIPS = 50,
    /* The start-up code of any stripped program is in no known function. */
    NOTABLE_UNKNOWN_BYTES = 16 * 1024,
};

static const double notable_unknown_share = 0.1;
static const double same_rate_tolerance = 0.01;

/* Where most functions are selected, their number suggests that most of the code is. */
static void write_unknown_code(FILE *out, const struct profile_module *module)
{
    const uint32_t unknown = module->code_bytes - module->known_code_bytes;
    if (module->selected > module->function_count / 2 && unknown >= NOTABLE_UNKNOWN_BYTES &&
        unknown >= notable_unknown_share * module->code_bytes)
        table_write_note(out,
                         "Known functions hold only %s%% of the code of %s: the rest has no "
                         "symbols or unwind tables.",
                         units_share(module->known_code_bytes, module->code_bytes).text,
                         module->name);
}

static void write_coverage(FILE *out, const struct profile *profile)
{
    uint64_t selected = 0;
    uint64_t skipped = 0;
    ARRAY_EACH (module, profile->modules) {
        selected += (*module)->selected;
        skipped += (*module)->skipped;
    }
    if (!selected && profile->transactions.count)
        return;
    table_write_note(out, "%s function%s probed, %s skipped, %s called.",
                     units_count(selected - skipped).text, selected - skipped == 1 ? "" : "s",
                     units_count(skipped).text, units_count(profile->called_count).text);
    ARRAY_EACH (module, profile->modules)
        write_unknown_code(out, *module);
}

static void write_clock(FILE *out, const struct profile *profile)
{
    if (!isnan(profile->reset_at_ns))
        table_write_note(out, "Reset %s after the start: what came before is left out.",
                         units_time(profile->reset_at_ns).text);
    if (isnan(profile->timed_call_ns))
        return;
    ARRAY_EACH (process, profile->processes) {
        if (fabs(process->clock_hz / profile->clock_hz - 1) > same_rate_tolerance) {
            table_write_note(out,
                             "Clocks: the processes have different ones, and each is converted at "
                             "its own rate. Probe costs are taken out of the times.");
            return;
        }
    }
    char rate[32];
    snprintf(rate, sizeof rate, "TSC at %.3f GHz", profile->clock_hz / 1e9);
    table_write_note(out, "Clock: %s. Probe cost: %s a timed call, taken out of the times.",
                     profile->has_tsc ? rate : "the kernel's, not the TSC",
                     units_time(profile->timed_call_ns).text);
}

static void write_machine(FILE *out, const struct machine *machine)
{
    if (machine->started_at)
        table_write_note(out, "Machine: %s, %" PRIu32 " x %s, Linux %s.", machine->host,
                         machine->cpu_count, machine->cpu, machine->kernel);
}

static const struct {
    const char *of_one;
    const char *of_several; /* NULL if it is not worth a note */
} fate_texts[] = {
    [FATE_UNKNOWN] = {" (end not recorded)", "have no recorded end"},
    [FATE_RUNNING] = {" (still running)",
                      "are still running. `probe report` shows what they record later"},
    [FATE_KILLED] = {" (killed)", "were killed"},
    [FATE_FINISHED] = {"", NULL},
};

static void write_unfinished(FILE *out, const struct profile *profile)
{
    for (size_t fate = 0; fate < COUNT_OF(fate_texts); fate++) {
        uint32_t count = 0;
        ARRAY_EACH (process, profile->processes)
            count += process->fate == fate;
        if (count && fate_texts[fate].of_several)
            table_write_note(out, "%s of %s processes %s.", units_count(count).text,
                             units_count(profile->processes.count).text,
                             fate_texts[fate].of_several);
    }
}

static void write_processes(FILE *out, const struct profile *profile)
{
    ARRAY_EACH (process, profile->processes) {
        if (process - profile->processes.items < LISTED_PROCESSES)
            table_write_note(
                out, "Process %s: %s%s",
                spread_process_name((struct process_id){process->pid, process->rank}).text,
                process->command, fate_texts[process->fate].of_one);
    }
    if (profile->processes.count > LISTED_PROCESSES) {
        table_write_note(out, "%s processes in all.", units_count(profile->processes.count).text);
        write_unfinished(out, profile);
    }
}

static void write_reasons(FILE *out, const char *title, const function_array *functions,
                          bool is_skipped)
{
    uint32_t count = 0;
    ARRAY_EACH (function, *functions) {
        if (!(*function)->reason || (*function)->is_skipped != is_skipped)
            continue;
        if (count++ == 0)
            fprintf(out, "\n%s:\n", title);
        if (count <= LISTED_SKIPS)
            table_write_note(out, "  %s: %s", (*function)->name, (*function)->reason);
    }
    if (count > LISTED_SKIPS)
        table_write_note(out, "  and %s more, which --format json lists",
                         units_count(count - LISTED_SKIPS).text);
}

void report_write_warnings(FILE *out, const string_array *warnings)
{
    if (warnings->count)
        fputs("\nWarnings:\n", out);
    ARRAY_EACH (warning, *warnings)
        table_write_note(out, "  %s", *warning);
}

static void write_table(FILE *out, const struct profile *profile, const function_array *functions,
                        struct table_style style)
{
    style.all_self_ns = profile->self_ns;
    style.shows_modules = profile->has_many_modules;
    table_write(out, functions, &style);
    table_write_legend(out, functions);
}

void report_write_sorted_text(FILE *out, const struct profile *profile, const char *kept_title)
{
    if (profile->called.count) {
        write_table(out, profile, &profile->called, (struct table_style){.kept_title = kept_title});
        fputc('\n', out);
    }
    transactions_write_table(out, profile, false);
    counters_write_section(out, profile, false);
    write_coverage(out, profile);
    write_clock(out, profile);
    write_machine(out, &profile->machine);
    write_processes(out, profile);
    spread_write_section(out, profile);
    ARRAY_EACH (function, profile->called)
        slowest_write(out, profile, *function);
    transactions_write_slowest(out, profile);
    write_reasons(out, "Skipped", &profile->skipped, true);
    write_reasons(out, "Counted but not timed", &profile->called, false);
    report_write_warnings(out, &profile->warnings);
}

char *report_write_text(FILE *out, const struct profile *profile)
{
    if (profile->sampling)
        report_write_sampled_text(out, profile, 0, LISTING_ALL);
    else
        report_write_sorted_text(out, profile, NULL);
    return NULL;
}

void report_write_summary(FILE *out, const struct profile *profile)
{
    function_array first = profile->called;
    first.count = first.count < SUMMARY_ROWS ? first.count : SUMMARY_ROWS;
    fputc('\n', out);
    if (first.count)
        write_table(out, profile, &first, (struct table_style){.is_brief = true});
    if (first.count && (profile->counts || profile->transactions.count))
        fputc('\n', out);
    transactions_write_table(out, profile, true);
    counters_write_section(out, profile, true);
    spread_write_hint(out, profile);
    slowest_write_hint(out, profile);
    transactions_write_hint(out, profile);
    if (profile->processes.count > 1)
        write_unfinished(out, profile);
    write_coverage(out, profile);
    write_clock(out, profile);
}
