/* The warnings of a profile: those of its catalogs, and those that only the whole of it shows. */
#ifndef RUNTIME_MODEL_MERGE_WARNINGS_H
#define RUNTIME_MODEL_MERGE_WARNINGS_H

#include "runtime/model/merge/builder.h"

void warnings_add_notes(struct profile_builder *builder, const struct catalog *catalog);
void warnings_settle(struct profile_builder *builder);

#endif
