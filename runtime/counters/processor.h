/* This machine's processor: which family of events it has, and its caches. */
#ifndef RUNTIME_COUNTERS_PROCESSOR_H
#define RUNTIME_COUNTERS_PROCESSOR_H

#include <stdint.h>

/* One bit each, so that a table's row can name several. */
enum processor_kind {
    PROCESSOR_OTHER = 1 << 0,
    PROCESSOR_OTHER_INTEL = 1 << 1,
    PROCESSOR_SANDY_BRIDGE = 1 << 2, /* to Broadwell */
    PROCESSOR_SKYLAKE = 1 << 3,      /* to Comet Lake */
    /* Only in profiles of earlier releases: Ice Lake or later, without the events that correct
     * top-down. */
    PROCESSOR_ICE_LAKE_OR_LATER = 1 << 4,
    PROCESSOR_OTHER_ZEN = 1 << 5,
    PROCESSOR_ZEN_4 = 1 << 6,
    PROCESSOR_ZEN_5 = 1 << 7,
    PROCESSOR_ICE_LAKE = 1 << 8,        /* with Tiger Lake and Rocket Lake */
    PROCESSOR_SAPPHIRE_RAPIDS = 1 << 9, /* to Granite Rapids */

    PROCESSORS_FOUR_WIDE = PROCESSOR_SANDY_BRIDGE | PROCESSOR_SKYLAKE,
    PROCESSORS_WITH_SLOTS =
        PROCESSOR_ICE_LAKE_OR_LATER | PROCESSOR_ICE_LAKE | PROCESSOR_SAPPHIRE_RAPIDS,
    PROCESSORS_INTEL_CORE = PROCESSORS_FOUR_WIDE | PROCESSORS_WITH_SLOTS,
    PROCESSORS_INTEL = PROCESSORS_INTEL_CORE | PROCESSOR_OTHER_INTEL,
    PROCESSORS_ZEN_4_AND_5 = PROCESSOR_ZEN_4 | PROCESSOR_ZEN_5,
    PROCESSORS_ZEN = PROCESSORS_ZEN_4_AND_5 | PROCESSOR_OTHER_ZEN,
    PROCESSORS_ALL = PROCESSORS_INTEL | PROCESSORS_ZEN | PROCESSOR_OTHER,
};

enum {
    PROCESSOR_CACHE_LIMIT = 8
};

struct processor_cache {
    char type[16]; /* data, instruction or unified */
    uint32_t level;
    uint32_t kilobytes; /* these three are 0 if unknown */
    uint32_t line_bytes;
    uint32_t ways;
};

/* It holds no pointers, so a profile can store it. */
struct processor {
    char vendor[16];
    uint32_t family;
    uint32_t model;
    uint32_t stepping;
    uint32_t cache_count;
    struct processor_cache caches[PROCESSOR_CACHE_LIMIT];
};

/* Without the caches, which take some file reading. */
struct processor processor_identify(void);
void processor_find_caches(struct processor *processor);

enum processor_kind processor_kind_of(const struct processor *processor);

#endif
