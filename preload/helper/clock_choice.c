#include "preload/helper/clock_choice.h"

#include "runtime/counters/arch/arch.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"

enum listing {
    LISTING_UNREADABLE,
    LISTING_WITHOUT_TSC,
    LISTING_WITH_TSC,
};

static enum listing read_listing(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return LISTING_UNREADABLE;
    bool has_tsc = false;
    for (char word[32]; !has_tsc && fscanf(file, "%31s", word) == 1;)
        has_tsc = strcmp(word, arch_clock_name()) == 0;
    fclose(file);
    return has_tsc ? LISTING_WITH_TSC : LISTING_WITHOUT_TSC;
}

/* Hypervisors often hide the invariant bit, and the kernel unlists a TSC that it has seen drift. */
static bool is_tsc_sound(void)
{
    return read_listing(CLOCK_SOURCES "current_clocksource") == LISTING_WITH_TSC ||
           (arch_clock_is_invariant() &&
            read_listing(CLOCK_SOURCES "available_clocksource") != LISTING_WITHOUT_TSC);
}

enum clock_source clock_choose(enum clock_choice choice, string_array *warnings)
{
    if (choice == CLOCK_FORCE_TSC || (choice == CLOCK_AUTO && is_tsc_sound()))
        return CLOCK_SOURCE_TSC;
    if (choice == CLOCK_AUTO)
        ARRAY_PUSH(*warnings, xstrdup("this machine has no invariant TSC, so the kernel's clock is "
                                      "used, and timed calls cost more"));
    return CLOCK_SOURCE_KERNEL;
}
