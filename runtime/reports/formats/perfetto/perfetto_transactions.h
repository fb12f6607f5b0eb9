/* The transactions that were kept whole, on a Perfetto timeline: each a slice with its segments
 * inside, and its points as instants on their threads, joined by a flow. */
#ifndef RUNTIME_REPORTS_FORMATS_PERFETTO_PERFETTO_TRANSACTIONS_H
#define RUNTIME_REPORTS_FORMATS_PERFETTO_PERFETTO_TRANSACTIONS_H

#include "runtime/model/profile.h"
#include "runtime/reports/formats/perfetto/perfetto_writer.h"

bool perfetto_has_transactions(const struct profile *profile);

/* Times are the machine's, as in a trace, or else from the start of the program. */
void perfetto_write_transactions(struct perfetto_writer *writer, const struct profile *profile,
                                 bool uses_machine_time);

#endif
