/* PerfSuite's documents: hwpcreport for counters, and hwpcprofilereport for samples. */
#ifndef RUNTIME_REPORTS_FORMATS_HWPC_REPORT_H
#define RUNTIME_REPORTS_FORMATS_HWPC_REPORT_H

#include "runtime/counters/processor.h"
#include "runtime/counters/reading.h"
#include "runtime/model/profile.h"

#include <stdio.h>

/* A fact that is NULL, NAN or 0 is not known, and its element is left out. */
struct hwpc_facts {
    const struct machine *machine; /* required */
    const struct processor *processor;
    const char *command;
    const char *user;
    int32_t pid;
    double wall_seconds;
    double user_seconds;
    double system_seconds;
    double clock_hz;
    double memory_bytes;
};

/* PerfSuite's events must hold a number, so one with no value becomes an hwpcmissingevent. */
void hwpc_report_write(FILE *out, const struct hwpc_facts *facts, const reading_array *readings);

void hwpc_profile_write(FILE *out, const struct hwpc_facts *facts, const struct profile *profile);

/* Parts that both have. A NULL `value` writes nothing. */
void hwpc_write_execution(FILE *out, const struct hwpc_facts *facts);
void hwpc_write_attribute(FILE *out, const char *name, const char *value);

#endif
