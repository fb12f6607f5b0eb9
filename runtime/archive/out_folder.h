/* The folder that holds the runs, which no other user may be able to tamper with. */
#ifndef RUNTIME_ARCHIVE_OUT_FOLDER_H
#define RUNTIME_ARCHIVE_OUT_FOLDER_H

#define DEFAULT_OUT_FOLDER "probe.out"

/* Makes it if need be. `out` is NULL for the default. Returns NULL, or a message to free. */
char *out_folder_open(const char *out, int *descriptor);

#endif
