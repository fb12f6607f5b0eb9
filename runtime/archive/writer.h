/* Writes a recording as an archive. */
#ifndef RUNTIME_ARCHIVE_WRITER_H
#define RUNTIME_ARCHIVE_WRITER_H

#include "runtime/model/recording.h"

/* The sink frees itself at its end, and then leaves 0 or an errno value in `error`. With a
 * `reset_at`, all that the threads recorded is left out, as having come before that moment. */
struct recording_sink *archive_writer_begin(int descriptor, uint64_t reset_at, int *error);

#endif
