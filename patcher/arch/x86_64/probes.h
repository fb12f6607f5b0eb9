/* The instruction sequences that record events. Each preserves every register. They write below
 * rsp and change the flags unless the site says that those are live. */
#ifndef PATCHER_ARCH_X86_64_PROBES_H
#define PATCHER_ARCH_X86_64_PROBES_H

#include "patcher/arch/x86_64/encoder.h"

/* The pieces that probes are made of. */
#define FIELD(base, type, field) based(base, (int32_t)offsetof(struct type, field))

/* Frees rax, and saves what the site has live. */
void probes_put_save(struct writer *writer, struct probe probe);
void probes_put_restore(struct writer *writer, struct probe probe);
void probes_put_program_stack(struct writer *writer, enum reg to);
/* The flags are lost. */
void probes_put_lane(struct probe_writer *probes, enum reg to);
/* Into rax; rdx is lost. */
void probes_put_timestamp(struct writer *writer);
/* rcx is the lane. rax goes into the ring, and it and rdx are lost. */
void probes_put_record(struct probe_writer *probes, uint32_t site, enum slow_cause cause);
void probes_put_slow_call(struct probe_writer *probes, uint32_t site, enum slow_cause cause);
/* The slow path comes back to here. A probe that has not touched the stack leaves the red zone to
 * the detour. */
void probes_add_detour(struct probe_writer *probes, uint32_t jump_site, uint32_t site,
                       enum slow_cause cause);

#endif
