/* Reads an archive as a recording. Both return NULL, or what is damaged. */
#ifndef RUNTIME_ARCHIVE_READER_H
#define RUNTIME_ARCHIVE_READER_H

#include "runtime/model/recording.h"

/* Nothing reaches the sink unless the checksum holds. It is ended in any case. */
const char *archive_read(int descriptor, struct recording_sink *sink);

const char *archive_summarise(int descriptor, struct recording_summary *summary);

#endif
