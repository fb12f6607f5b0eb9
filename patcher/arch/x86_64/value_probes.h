/* The instruction sequences that record the program's values: PROBE_ARGS, and points. */
#ifndef PATCHER_ARCH_X86_64_VALUE_PROBES_H
#define PATCHER_ARCH_X86_64_VALUE_PROBES_H

#include "patcher/arch/x86_64/probes.h"
#include "patcher/plan/values.h"

/* Records those of the values that are known at an entry, or else those known at a return. */
void value_probes_put_arguments(struct probe_writer *probes, struct probe probe,
                                const struct value_list *values);

/* The site has the point, and the form is FORM_RING or FORM_DIRECT. A value may be NULL. */
void value_probes_put_point(struct probe_writer *probes, struct probe probe,
                            const struct value *key, const struct value *by);

#endif
