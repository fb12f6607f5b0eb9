/* What the patcher knows of the C library by name. */
#ifndef PATCHER_LIBC_LIBC_H
#define PATCHER_LIBC_LIBC_H

/* Globs for the file names of the C library's modules and its loader. NULL ends the list. */
extern const char *const libc_module_globs[];

#endif
