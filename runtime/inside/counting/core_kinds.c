#include "runtime/inside/counting/core_kinds.h"

#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <string.h>

enum {
    /* More than a read of all the kinds takes, and far less than a turn on a counter. */
    READING_NS = 20000
};

static uint32_t read_type(const char *name)
{
    char path[64] = "/sys/bus/event_source/devices/";
    char *end = path + strlen(path);
    while (*name)
        *end++ = *name++;
    memcpy(end, "/type", sizeof "/type");
    char text[16] = "";
    const int64_t file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (file < 0 || SYSTEM_CALL(SYS_read, file, text, sizeof text - 1) <= 0)
        return 0;
    uint32_t type = 0;
    for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
        type = type * 10 + (uint32_t)(*digit - '0');
    return type;
}

/* An errand. */
static int64_t read_types(void *argument)
{
    static const char names[CORE_KIND_LIMIT][16] = {CORE_KIND_NAMES};
    uint32_t *types = argument;
    for (uint32_t kind = 1; kind < CORE_KIND_LIMIT; kind++)
        types[kind] = read_type(names[kind]);
    return 0;
}

const uint32_t *core_kinds_types(void)
{
    static uint32_t types[CORE_KIND_LIMIT];
    static bool is_known;
    if (!__atomic_load_n(&is_known, __ATOMIC_ACQUIRE) && system_errand(read_types, types) == 0)
        __atomic_store_n(&is_known, true, __ATOMIC_RELEASE);
    return types;
}

bool core_kinds_aim(uint32_t type, uint64_t *config, uint32_t kind)
{
    if ((type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE) || !core_kinds_types()[kind])
        return false;
    *config = (uint32_t)*config | (uint64_t)core_kinds_types()[kind] << CORE_KIND_TYPE_SHIFT;
    return true;
}

struct counter_value core_kinds_sum(struct core_turns *turns,
                                    const struct counter_value parts[CORE_KIND_LIMIT])
{
    struct counter_value sum = {0};
    int64_t enabled_ns = 0;
    int64_t running_ns = 0;
    uint32_t kinds_run_on = 0;
    bool has_never_waited = false;
    for (uint32_t kind = 0; kind < CORE_KIND_LIMIT; kind++) {
        const int64_t enabled = (int64_t)(parts[kind].enabled_ns - turns->enabled_ns[kind]);
        const int64_t running = (int64_t)(parts[kind].running_ns - turns->running_ns[kind]);
        turns->enabled_ns[kind] = parts[kind].enabled_ns;
        turns->running_ns[kind] = parts[kind].running_ns;
        enabled_ns = enabled > enabled_ns ? enabled : enabled_ns;
        running_ns += running;
        kinds_run_on += running > 0;
        has_never_waited |= running > 0 && running == enabled;
        counter_value_add(&sum, &parts[kind]);
    }
    /* The parts are read one after the other, so their times agree only roughly. */
    if (!has_never_waited && enabled_ns - running_ns > (kinds_run_on > 1 ? READING_NS : 0))
        turns->missed_ns += (uint64_t)(enabled_ns - running_ns);
    sum.enabled_ns = sum.running_ns + turns->missed_ns;
    return sum;
}
