/* Reads the .probe files of a run. Each function returns NULL, or a message to free. */
#ifndef RUNTIME_ARCHIVE_RUN_FILES_H
#define RUNTIME_ARCHIVE_RUN_FILES_H

#include "runtime/archive/probe_file.h"
#include "runtime/archive/run_folder.h"
#include "runtime/model/merge/builder.h"

/* It returns NULL, or what is wrong with the file. */
typedef char *file_visitor(struct probe_file *file, const char *name, void *context);

/* Open one, or each, with O_RDONLY or O_RDWR. A problem with one does not spare the rest. */
char *run_files_visit_one(const struct run_folder *run, const char *name, int access,
                          file_visitor *visit, void *context);
char *run_files_visit(const struct run_folder *run, int access, file_visitor *visit, void *context);

char *run_files_read(const struct run_folder *run, struct profile_builder *builder);

#endif
