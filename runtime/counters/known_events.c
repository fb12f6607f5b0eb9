#include "runtime/counters/known_events.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#define SOFTWARE(config) PROCESSORS_ALL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PROCESSORS_ALL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define CACHE(cache, operation, result)                                                            \
    NULL, PROCESSORS_ALL, PERF_TYPE_HW_CACHE,                                                      \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                    \
            PERF_COUNT_HW_CACHE_RESULT_##result << 16
#define LOADS(name, cache)                                                                         \
    {name "-loads", CACHE(cache, READ, ACCESS)},                                                   \
    {                                                                                              \
        name "-load-misses", CACHE(cache, READ, MISS)                                              \
    }
#define STORES(name, cache)                                                                        \
    {name "-stores", CACHE(cache, WRITE, ACCESS)},                                                 \
    {                                                                                              \
        name "-store-misses", CACHE(cache, WRITE, MISS)                                            \
    }
#define PREFETCHES(name, cache)                                                                    \
    {name "-prefetches", CACHE(cache, PREFETCH, ACCESS)},                                          \
    {                                                                                              \
        name "-prefetch-misses", CACHE(cache, PREFETCH, MISS)                                      \
    }
#define RAW(processors, config) NULL, processors, PERF_TYPE_RAW, config

const struct known_event known_events[] = {
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},

    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},

    LOADS("L1-dcache", L1D),
    STORES("L1-dcache", L1D),
    PREFETCHES("L1-dcache", L1D),
    LOADS("L1-icache", L1I),
    PREFETCHES("L1-icache", L1I),
    LOADS("LLC", LL),
    STORES("LLC", LL),
    PREFETCHES("LLC", LL),
    LOADS("dTLB", DTLB),
    STORES("dTLB", DTLB),
    PREFETCHES("dTLB", DTLB),
    LOADS("iTLB", ITLB),
    LOADS("branch", BPU),
    LOADS("node", NODE),
    STORES("node", NODE),
    PREFETCHES("node", NODE),

    {"cpu_clk_unhalted.thread_p", RAW(PROCESSORS_FOUR_WIDE, 0x003c)},
    {"uops_retired.retire_slots", RAW(PROCESSORS_FOUR_WIDE, 0x02c2)},
    {"uops_issued.any", RAW(PROCESSORS_FOUR_WIDE, 0x010e)},
    {"int_misc.recovery_cycles", RAW(PROCESSOR_SANDY_BRIDGE, 0x0100030d)},
    {"int_misc.recovery_cycles", RAW(PROCESSOR_SKYLAKE, 0x010d)},
    {"idq_uops_not_delivered.core", RAW(PROCESSORS_INTEL_CORE, 0x019c)},
    /* Ordinary counters, because the 8-bit metrics register is too coarse for one call. */
    {"topdown.slots_p", RAW(PROCESSORS_WITH_SLOTS, 0x01a4)},
    {"topdown.backend_bound_slots", RAW(PROCESSORS_WITH_SLOTS, 0x02a4)},
    {"uops_retired.slots", RAW(PROCESSORS_WITH_SLOTS, 0x02c2)},
    {"int_misc.uop_dropping", RAW(PROCESSOR_ICE_LAKE, 0x100d)},
    {"int_misc.uop_dropping", RAW(PROCESSOR_SAPPHIRE_RAPIDS, 0x10ad)},
    {"int_misc.clears_count", RAW(PROCESSOR_ICE_LAKE, 0x0104010d)},
    {"ls_not_halted_cyc", RAW(PROCESSORS_ZEN, 0x76)},
    {"ex_ret_ops", RAW(PROCESSORS_ZEN, 0xc1)},
    {"de_src_op_disp.all", RAW(PROCESSORS_ZEN_4_AND_5, 0x07aa)},
    {"de_no_dispatch_per_slot.no_ops_from_frontend", RAW(PROCESSORS_ZEN_4_AND_5, 0x1000001a0)},
    {"de_no_dispatch_per_slot.backend_stalls", RAW(PROCESSORS_ZEN_4_AND_5, 0x100001ea0)},
    {"de_no_dispatch_per_slot.smt_contention", RAW(PROCESSORS_ZEN_4_AND_5, 0x1000060a0)},
    {0},
};

const struct known_preset known_presets[] = {
    {"PAPI_TOT_CYC", "cycles", PROCESSORS_ALL, PROCESSORS_ALL},
    {"PAPI_TOT_INS", "instructions", PROCESSORS_ALL, PROCESSORS_ALL},
    {"PAPI_REF_CYC", "ref-cycles", PROCESSORS_ALL, PROCESSORS_ALL},
    {"PAPI_BR_INS", "branches", PROCESSORS_ALL, PROCESSORS_ALL},
    {"PAPI_BR_MSP", "branch-misses", PROCESSORS_ALL, PROCESSORS_ZEN},
    /* The generic cache events are about the last level on Intel, and the second on Zen. */
    {"PAPI_L3_TCA", "cache-references", PROCESSORS_INTEL, PROCESSORS_INTEL_CORE},
    {"PAPI_L3_TCM", "cache-misses", PROCESSORS_INTEL, PROCESSORS_INTEL_CORE},
    {"PAPI_L2_TCM", "cache-references", PROCESSORS_INTEL, 0},
    {"PAPI_L2_TCM", "cache-misses", PROCESSORS_ZEN, 0},
    {"PAPI_L2_TCA", "cache-references", PROCESSORS_ZEN, 0},
    {"PAPI_L1_DCM", "L1-dcache-load-misses", PROCESSORS_ALL, 0},
    {"PAPI_L1_LDM", "L1-dcache-load-misses", PROCESSORS_ALL, 0},
    {"PAPI_L1_ICM", "L1-icache-load-misses", PROCESSORS_ALL, 0},
    {"PAPI_LD_INS", "L1-dcache-loads", PROCESSORS_ALL, 0},
    {"PAPI_SR_INS", "L1-dcache-stores", PROCESSORS_INTEL, 0},
    /* Zen's event for loads counts stores too. */
    {"PAPI_LST_INS", "L1-dcache-loads", PROCESSORS_ZEN, 0},
    {"PAPI_L1_DCA", "L1-dcache-loads", PROCESSORS_ZEN, 0},
    {"PAPI_TLB_DM", "dTLB-load-misses", PROCESSORS_ALL, 0},
    {"PAPI_TLB_IM", "iTLB-load-misses", PROCESSORS_ALL, 0},
    {"PAPI_STL_ICY", "stalled-cycles-frontend", PROCESSORS_ALL, 0},
    {"PAPI_RES_STL", "stalled-cycles-backend", PROCESSORS_ALL, 0},
    {0},
};

size_t known_events_split_modes(const char *name, uint8_t *modes)
{
    const char *colon = strrchr(name, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "ukUK")])
        return strlen(name);
    *modes = (uint8_t)((strpbrk(colon, "uU") ? COUNTER_USER : 0) |
                       (strpbrk(colon, "kK") ? COUNTER_KERNEL : 0));
    return (size_t)(colon - name);
}

static bool is_named(const char *candidate, const char *name, size_t length)
{
    return candidate && strlen(candidate) == length && strncasecmp(candidate, name, length) == 0;
}

static bool find_event(const char *name, size_t length, enum processor_kind kind,
                       struct counter_spec *spec)
{
    for (const struct known_event *event = known_events; event->name; event++) {
        if (!is_named(event->name, name, length) && !is_named(event->alias, name, length))
            continue;
        spec->refusal = event->processors & kind ? COUNTER_COUNTED : COUNTER_NOT_ON_THIS_CPU;
        spec->type = event->type;
        spec->config = event->config;
        if (!spec->refusal)
            return true;
    }
    return spec->refusal;
}

static bool find_raw(const char *name, size_t length, struct counter_spec *spec)
{
    if (*name != 'r' && *name != 'R')
        return false;
    const size_t start = strncasecmp(name, "r0x", 3) == 0 ? 3 : 1;
    const size_t digits = strspn(name + start, "0123456789abcdefABCDEF");
    if (!digits || digits > 16 || start + digits != length)
        return false;
    spec->type = PERF_TYPE_RAW;
    spec->config = strtoull(name + start, NULL, 16);
    return true;
}

/* PAPI has a hundred more, and a list that names one is not wrong. Nearly all of them have the
 * form PAPI_L2_DCM, with two or three characters in the middle. */
static bool is_papi_preset(const char *name, size_t length)
{
    const size_t start = strlen("PAPI_");
    if (strncasecmp(name, "PAPI_", start) != 0)
        return false;
    const size_t middle = strcspn(name + start, "_");
    return middle <= strlen("CSR") && length > start + middle + 1 &&
           length <= start + middle + strlen("_DCM");
}

static bool find_preset(const char *name, size_t length, enum processor_kind kind,
                        struct counter_spec *spec)
{
    for (const struct known_preset *preset = known_presets; preset->name; preset++) {
        if (is_named(preset->name, name, length) && preset->processors & kind) {
            spec->is_approximate = !(preset->exact_on & kind);
            return find_event(preset->event, strlen(preset->event), kind, spec);
        }
    }
    spec->refusal = is_papi_preset(name, length) ? COUNTER_NO_EQUIVALENT : COUNTER_COUNTED;
    return spec->refusal;
}

bool known_events_find(const char *name, enum processor_kind kind, struct counter_spec *spec)
{
    *spec = (struct counter_spec){.modes = COUNTER_BOTH_MODES};
    const size_t length = known_events_split_modes(name, &spec->modes);
    return find_event(name, length, kind, spec) || find_raw(name, length, spec) ||
           find_preset(name, length, kind, spec);
}

void known_events_offer(struct nearest *nearest)
{
    for (const struct known_event *event = known_events; event->name; event++)
        nearest_offer(nearest, event->name);
    for (const struct known_preset *preset = known_presets; preset->name; preset++)
        nearest_offer(nearest, preset->name);
}
