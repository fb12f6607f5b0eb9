#include "runtime/counters/arch/arch.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

static const uint32_t first_brand_leaf = 0x80000002;

struct processor_signature arch_processor_signature(void)
{
    struct processor_signature processor = {0};
    uint32_t vendor[3] = {0};
    uint32_t signature = 0;
    uint32_t unused[3] = {0};
    __cpuid(0, signature, vendor[0], vendor[2], vendor[1]);
    memcpy(processor.vendor, vendor, sizeof vendor);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    const uint32_t family = signature >> 8 & 0xf;
    processor.family = family + (family == 0xf ? signature >> 20 & 0xff : 0);
    processor.model = (signature >> 4 & 0xf) | (family >= 6 ? signature >> 12 & 0xf0 : 0);
    processor.stepping = signature & 0xf;
    return processor;
}

void arch_processor_name(char *name, size_t size)
{
    uint32_t words[3][4] = {0};
    for (uint32_t i = 0; i < 3; i++)
        __cpuid(first_brand_leaf + i, words[i][0], words[i][1], words[i][2], words[i][3]);
    char brand[sizeof words + 1] = {0};
    memcpy(brand, words, sizeof words);
    for (size_t end = strlen(brand); end && brand[end - 1] == ' ';)
        brand[--end] = '\0';
    snprintf(name, size, "%s", brand + strspn(brand, " "));
}

const char *arch_clock_name(void)
{
    return "tsc";
}

bool arch_clock_is_invariant(void)
{
    enum {
        POWER_MANAGEMENT_LEAF = 7,
        INVARIANT_TSC = 1 << 8
    };
    unsigned int unused = 0;
    unsigned int features = 0;
    return __get_cpuid(0x80000000 | POWER_MANAGEMENT_LEAF, &unused, &unused, &unused, &features) &&
           features & INVARIANT_TSC;
}
