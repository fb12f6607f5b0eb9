#include "runtime/counters/processor.h"

#include "runtime/counters/arch/arch.h"
#include "runtime/support/array.h"
#include "runtime/support/text_file.h"

#include <libiberty/safe-ctype.h>
#include <stdio.h>
#include <string.h>

#define INTEL "GenuineIntel"
#define AMD "AuthenticAMD"

/* The first row that matches applies. */
static const struct {
    uint32_t family;
    uint32_t first_model;
    uint32_t last_model;
    enum processor_kind kind;
} zen_models[] = {
    {0x17, 0x00, 0xff, PROCESSOR_OTHER_ZEN}, {0x19, 0x10, 0x1f, PROCESSOR_ZEN_4},
    {0x19, 0x60, 0xaf, PROCESSOR_ZEN_4},     {0x19, 0x00, 0xff, PROCESSOR_OTHER_ZEN},
    {0x1a, 0x00, 0x4f, PROCESSOR_ZEN_5},     {0x1a, 0x60, 0x7f, PROCESSOR_ZEN_5},
    {0x1a, 0x00, 0xff, PROCESSOR_OTHER_ZEN},
};

/* Intel's model numbers in family 6 follow no order. Each list ends with 0. */
static const struct {
    enum processor_kind kind;
    uint8_t models[16];
} intel_models[] = {
    {PROCESSOR_SANDY_BRIDGE,
     {0x2a, 0x2d, 0x3a, 0x3e, 0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56}},
    {PROCESSOR_SKYLAKE, {0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6}},
    {PROCESSOR_ICE_LAKE, {0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    {PROCESSOR_SAPPHIRE_RAPIDS, {0x8f, 0xcf, 0xad, 0xae}},
};

struct processor processor_identify(void)
{
    const struct processor_signature signature = arch_processor_signature();
    struct processor processor = {
        .family = signature.family, .model = signature.model, .stepping = signature.stepping};
    memcpy(processor.vendor, signature.vendor, sizeof processor.vendor);
    return processor;
}

enum processor_kind processor_kind_of(const struct processor *processor)
{
    if (strncmp(processor->vendor, INTEL, sizeof INTEL) == 0) {
        for (size_t i = 0; processor->family == 6 && i < COUNT_OF(intel_models); i++)
            for (const uint8_t *model = intel_models[i].models; *model; model++)
                if (*model == processor->model)
                    return intel_models[i].kind;
        return PROCESSOR_OTHER_INTEL;
    }
    for (size_t i = 0; i < COUNT_OF(zen_models); i++)
        if (strncmp(processor->vendor, AMD, sizeof AMD) == 0 &&
            processor->family == zen_models[i].family &&
            processor->model >= zen_models[i].first_model &&
            processor->model <= zen_models[i].last_model)
            return zen_models[i].kind;
    return PROCESSOR_OTHER;
}

static char *read_cache_fact(uint32_t index, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%u/%s", index, name);
    return text_file_first_line(path);
}

static uint32_t read_cache_number(uint32_t index, const char *name)
{
    char *text = read_cache_fact(index, name);
    const uint32_t number = text ? (uint32_t)strtoul(text, NULL, 10) : 0;
    free(text);
    return number;
}

void processor_find_caches(struct processor *processor)
{
    for (uint32_t i = 0; i < PROCESSOR_CACHE_LIMIT; i++) {
        char *type = read_cache_fact(i, "type");
        if (!type)
            return;
        struct processor_cache *cache = &processor->caches[i];
        *cache = (struct processor_cache){.level = read_cache_number(i, "level"),
                                          .kilobytes = read_cache_number(i, "size"),
                                          .line_bytes = read_cache_number(i, "coherency_line_size"),
                                          .ways = read_cache_number(i, "ways_of_associativity")};
        type[0] = (char)TOLOWER(type[0]);
        snprintf(cache->type, sizeof cache->type, "%s", type);
        processor->cache_count = i + 1;
        free(type);
    }
}
