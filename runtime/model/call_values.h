/* Turns a call's stored values into those that reports show. */
#ifndef RUNTIME_MODEL_CALL_VALUES_H
#define RUNTIME_MODEL_CALL_VALUES_H

#include "runtime/inside/journal/kept_calls.h"
#include "runtime/model/slow_call.h"

struct known_name;

struct value_names {
    const char *items[VALUE_LIMIT];
    uint32_t count;
};

/* `list` has commas between. The names last until `known` is freed. */
struct value_names call_values_names(struct known_name **known, const char *list);
void call_values_free_names(struct known_name **known);

/* Fills in as many as there are names. `stored` is not trusted, and may be NULL. */
void call_values_read(const struct call_values *stored, const struct value_names *names,
                      struct call_value *values);
void call_values_free(struct call_value *values, uint32_t count);

#endif
