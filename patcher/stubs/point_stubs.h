/* Puts the probes of a module's points into its stubs. */
#ifndef PATCHER_STUBS_POINT_STUBS_H
#define PATCHER_STUBS_POINT_STUBS_H

#include "patcher/code/module.h"
#include "patcher/writer/probe.h"

/* `probe` says what is live there, and its form is FORM_RING or FORM_DIRECT. */
void point_stubs_put_entry(struct probe_writer *probes, const struct module *module,
                           const struct region *function, struct probe probe);
void point_stubs_put_exit(struct probe_writer *probes, const struct module *module,
                          const struct region *function, const struct instruction *exit,
                          struct probe probe);
void point_stubs_put_inner(struct probe_writer *probes, const struct module *module,
                           const struct instruction *instruction, enum probe_form form);

#endif
