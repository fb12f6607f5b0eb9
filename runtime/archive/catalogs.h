/* A catalog as it is in memory, and as an archive has it. */
#ifndef RUNTIME_ARCHIVE_CATALOGS_H
#define RUNTIME_ARCHIVE_CATALOGS_H

#include "runtime/model/proto.h"

/* The message borrows the catalog's strings. */
Stored__Catalog *catalogs_store(struct obstack *memory, const struct catalog *catalog);

/* The caller frees it. NULL if the message makes no sense. */
struct catalog *catalogs_load(const Stored__Catalog *stored);

#endif
