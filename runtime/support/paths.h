/* Paths of files. */
#ifndef RUNTIME_SUPPORT_PATHS_H
#define RUNTIME_SUPPORT_PATHS_H

/* Absolute and without links, or as it is if it leads nowhere. The caller frees it. */
char *path_resolve(const char *path);

/* The same for an open file. */
char *path_of_descriptor(int descriptor);

#endif
