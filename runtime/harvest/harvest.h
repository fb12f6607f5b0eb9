/* Turns a journal into a recording. It may be damaged, cut off by SIGKILL, or still in use. */
#ifndef RUNTIME_HARVEST_HARVEST_H
#define RUNTIME_HARVEST_HARVEST_H

#include "runtime/harvest/journal_file.h"
#include "runtime/harvest/stacks/code_file.h"
#include "runtime/model/recording.h"

/* What the journal's name in its run says. */
struct journal_label {
    uint64_t wall_ns; /* or 0 */
    int32_t rank;
};

struct recording_summary harvest_summary(const struct journal_file *file,
                                         struct journal_label label);

/* A failure is noted in the file. The sink is ended in any case. */
void harvest_journal(struct journal_file *file, struct journal_label label,
                     struct code_files *code_files, struct recording_sink *sink);

#endif
