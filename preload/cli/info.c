#include "preload/cli/commands.h"
#include "preload/cli/parts/command.h"
#include "preload/helper/clock_choice.h"
#include "runtime/counters/metrics.h"
#include "runtime/counters/model_events.h"
#include "runtime/counters/trial.h"
#include "runtime/counters/tsc_rate.h"
#include "runtime/inside/journal/machine.h"
#include "runtime/support/messages.h"
#include "runtime/support/text_file.h"

#include <sys/prctl.h>
#include <unistd.h>

#define LABEL "  %-22s"

static int print_help(void)
{
    puts("Usage: probe info\n\n"
         "Shows the clock, the processor, its caches, and what this user may count.");
    return command_close_output(stdout, "the output");
}

static void print_setting(const char *label, const char *path)
{
    char *text = text_file_first_line(path);
    printf(LABEL "%s\n", label, text ? text : "-");
    free(text);
}

static void print_clock(void)
{
    string_array warnings = {0};
    const enum clock_source source = clock_choose(CLOCK_AUTO, &warnings);
    puts("Clock");
    printf(LABEL "%s\n", "source", source == CLOCK_SOURCE_TSC ? "tsc" : "kernel");
    ARRAY_EACH (warning, warnings)
        printf(LABEL "%s\n", "", *warning);
    printf(LABEL "%.1f MHz (measured)\n", "TSC rate", tsc_rate_measure() / 1e6);
    print_setting("kernel's source",
                  "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    strings_free(&warnings);
}

static void print_processor(const struct processor *processor)
{
    struct machine machine = machine_describe();
    machine_make_printable(&machine);
    puts("\nCPU");
    printf(LABEL "%s\n", "name", machine.cpu);
    printf(LABEL "%s, family %u, model %u, stepping %u\n", "identity", processor->vendor,
           processor->family, processor->model, processor->stepping);
    printf(LABEL "%u\n", "online", machine.cpu_count);
    printf(LABEL "%s\n", "kernel", machine.kernel);
    puts("\nCaches");
    if (!processor->cache_count)
        puts("  the kernel describes none");
    for (uint32_t i = 0; i < processor->cache_count; i++) {
        const struct processor_cache *cache = &processor->caches[i];
        printf("  L%u %-19s", cache->level, cache->type);
        if (cache->kilobytes)
            printf("%u KiB", cache->kilobytes);
        if (cache->line_bytes)
            printf(", %u-byte lines", cache->line_bytes);
        if (cache->ways)
            printf(", %u ways", cache->ways);
        putchar('\n');
    }
}

static void print_trial(const char *label, const char *event)
{
    const struct counter_reading reading = counter_try(event);
    if (reading.reason)
        printf(LABEL "no: %s\n", label, counter_reason_text(reading.reason));
    else
        printf(LABEL "yes, by %s\n", label, counter_source_name(reading.source));
}

static void ignore_event(void *context, const char *name, const char *description)
{
    (void)context, (void)name, (void)description;
}

static void print_counters(const struct processor *processor)
{
    const char *inputs[COUNTER_LIMIT];
    uint32_t input_count = 0;
    metrics_inputs("topdown", processor_kind_of(processor), inputs, &input_count);
    puts("\nCounters");
    print_trial("hardware", "cycles:u");
    print_trial("ref-cycles", "ref-cycles");
    printf(LABEL "%u known to libpfm4\n", "model's events", model_events_each(ignore_event, NULL));
    printf(LABEL "%s for this model\n", "topdown",
           input_count ? "has formulas" : "has no formulas");
}

static void print_permissions(void)
{
    puts("\nPermissions");
    printf(LABEL "%u\n", "user id", geteuid());
    print_setting("perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid");
    printf(LABEL "%s\n", "seccomp filter", prctl(PR_GET_SECCOMP) > 0 ? "yes" : "no");
    print_trial("events in user mode", "page-faults:u");
    print_trial("events in the kernel", "page-faults:k");
}

int command_info(int argc, char **argv)
{
    static const struct option flags[] = {{"help", no_argument, NULL, 'h'}, {0}};
    if (command_next_flag(argc, argv, ":h", flags) != -1)
        return print_help();
    if (optind < argc)
        message_fail("info takes no arguments, but got %s", argv[optind]);
    struct processor processor = processor_identify();
    processor_find_caches(&processor);
    print_clock();
    print_processor(&processor);
    print_counters(&processor);
    print_permissions();
    return command_close_output(stdout, "the output");
}
