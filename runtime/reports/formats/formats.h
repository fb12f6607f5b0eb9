/* The formats that other tools read. Each returns NULL, or a message to free. */
#ifndef RUNTIME_REPORTS_FORMATS_FORMATS_H
#define RUNTIME_REPORTS_FORMATS_FORMATS_H

#include "runtime/model/profile.h"

#include <stdio.h>

char *report_write_pprof(FILE *out, const struct profile *profile);
char *report_write_perfetto(FILE *out, const struct profile *profile);

#endif
