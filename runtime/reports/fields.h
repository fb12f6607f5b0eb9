/* A function's numbers, as the formats for programs list them. */
#ifndef RUNTIME_REPORTS_FIELDS_H
#define RUNTIME_REPORTS_FIELDS_H

#include "runtime/profile/profile.h"
#include "runtime/reports/units.h"

enum field_type {
    FIELD_COUNT,
    FIELD_NS,
    FIELD_FLAG,
};

struct field {
    const char *name;
    enum field_type type;
    uint64_t count; /* or the flag */
    double ns;
};

enum {
    FUNCTION_FIELDS = 20,
};

struct function_fields {
    struct field all[FUNCTION_FIELDS];
};

struct function_fields fields_of(const struct profile_function *function);

/* As a JSON value. Empty if it was not measured. */
struct short_text field_text(const struct field *field);

#endif
