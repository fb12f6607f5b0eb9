/* The parts of a profile as JSON values, for every document that shows them. */
#ifndef RUNTIME_REPORTS_VIEWS_JSON_ROWS_H
#define RUNTIME_REPORTS_VIEWS_JSON_ROWS_H

#include "runtime/reports/writing/json_output.h"

json_object *json_of_module(const struct profile_module *module);
/* Its name, module and address alone. */
json_object *json_of_identity(const struct profile_function *function);
json_object *json_of_slowest(const struct profile *profile, const slow_call_array *slowest);
json_object *json_of_function(const struct profile *profile,
                              const struct profile_function *function);

/* The members clock and machine, and those that say what was sampled. */
void json_write_setting(FILE *out, const struct profile *profile);
/* Those, and processes. */
void json_write_origin(FILE *out, const struct profile *profile);

#endif
