/* Turns a run's journals into archives.
 *
 * An archive is written under another name, and takes its journal's place in one step. So a kill or
 * a full disk leaves the journal, which reads the same. Those that return a string give NULL on
 * success, and otherwise a message to free. */
#ifndef RUNTIME_ARCHIVE_ARCHIVING_H
#define RUNTIME_ARCHIVE_ARCHIVING_H

#include "runtime/archive/run_folder.h"
#include "runtime/model/recording.h"

/* Archives a recording that never was a journal, in a folder that is the caller's alone. */
char *archiving_store(const struct run_folder *run, const char *name,
                      void (*play)(const void *, struct recording_sink *), const void *recording);

/* Archives those that are finished, and in the others wipes the stacks of the processes that have
 * ended. The first is for the one who is leaving the run, and `is_deserted` is as
 * run_folder_is_deserted() says. The second does nothing where it may not write. */
void archiving_conclude(const struct run_folder *run, bool is_deserted);
void archiving_try(const struct run_folder *run);

/* Archives all that a run has recorded so far into another folder. It adds the formats that its
 * programs ask for to `reports`. */
char *archiving_snapshot(const struct run_folder *run, const struct run_folder *snapshot,
                         uint32_t *reports);

/* From now on, readers leave out all that came before on the host of the file with that name. */
char *archiving_reset(const struct run_folder *run, const char *name);

#endif
