/* Named values, as the formats for programs list them. */
#ifndef RUNTIME_REPORTS_WRITING_FIELDS_H
#define RUNTIME_REPORTS_WRITING_FIELDS_H

#include "runtime/model/profile.h"
#include "runtime/reports/writing/units.h"

enum field_type {
    FIELD_COUNT,
    FIELD_NS,     /* or any other number with one decimal */
    FIELD_NUMBER, /* in `ns`, with the decimals that it needs */
    FIELD_FLAG,
    FIELD_TEXT,
    FIELD_UNKNOWN,
};

struct field {
    const char *name;
    enum field_type type;
    uint64_t count; /* or the flag */
    double ns;
    const char *text; /* may be NULL */
};

enum {
    DISTRIBUTION_FIELDS = 9,
    FUNCTION_FIELDS = 20,
};

struct distribution_fields {
    struct field all[DISTRIBUTION_FIELDS];
};

struct distribution_fields fields_of_distribution(const struct distribution *durations);

struct function_fields {
    struct field all[FUNCTION_FIELDS];
};

struct function_fields fields_of(const struct profile_function *function);

/* A count that is unknown if it is negative. */
struct field field_if_known(const char *name, int64_t count);

/* A number or a flag as a JSON value. Empty if it was not measured. */
struct short_text field_text(const struct field *field);

#endif
