/* Turns a call's stored values into those that reports show. */
#ifndef RUNTIME_MODEL_CALL_VALUES_H
#define RUNTIME_MODEL_CALL_VALUES_H

#include "runtime/harvest/sources.h"

struct value_names {
    const char *items[VALUE_LIMIT]; /* they last until the command ends */
    uint32_t count;
};

struct value_names value_reader_names(const struct source *source, uint32_t function);

/* Fills in as many as there are names. `stored` is not trusted, and may be NULL. */
void value_reader_read(const struct call_values *stored, const struct value_names *names,
                       struct call_value *values);
void value_reader_free(struct call_value *values, uint32_t count);

#endif
