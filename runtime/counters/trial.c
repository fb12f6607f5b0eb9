#include "runtime/counters/trial.h"

#include "runtime/counters/known_events.h"
#include "runtime/inside/counting/group.h"

struct counter_reading counter_try(const char *name)
{
    const struct processor processor = processor_identify();
    struct counter_list list = {.count = 1};
    if (!known_events_find(name, processor_kind_of(&processor), &list.specs[0]))
        list.specs[0].refusal = COUNTER_NOT_ON_THIS_CPU;
    struct counter_group group;
    struct counter_value value = {0};
    counter_group_open(&group, &list, COUNTER_SCOPE_THREAD);
    counter_group_read(&group, &value);
    counter_group_close(&group);
    struct counter_reading reading = counter_reading_make(&list.specs[0], &value, 1);
    reading.name = name;
    return reading;
}
