/* A profile's warnings. A selector that missed in one process may match in another, or in a library
 * that is loaded later, so it is only reported once the whole run is known. */
#ifndef RUNTIME_MODEL_MERGE_WARNINGS_H
#define RUNTIME_MODEL_MERGE_WARNINGS_H

#include "runtime/model/profile.h"

void warnings_add_notes(struct profile *profile, const struct catalog *catalog);
void warnings_settle(struct profile *profile);
void warnings_free(struct profile *profile);

#endif
