/* The instruction sequences that record events. Each preserves every register. They write below
 * rsp and change the flags unless the site says that those are live. */
#ifndef PATCHER_ARCH_X86_64_PROBES_H
#define PATCHER_ARCH_X86_64_PROBES_H

#include "patcher/arch/x86_64/encoder.h"

enum probe_form {
    FORM_RING,    /* a timestamp into the ring */
    FORM_DIRECT,  /* always the slow path */
    FORM_COUNTER, /* count, and take the slow path when the countdown ends */
    FORM_WATCH,   /* the slow path if a timed call ends here */
};

struct probe {
    enum probe_form form;
    uint32_t site;
    bool is_named;
    bool keeps_flags;
    bool keeps_red_zone;
};

/* Where an indirect tail jump goes: to the operand of `jump`, or else to what a GOT slot holds. */
struct jump_target {
    const struct instruction *jump;
    const uint8_t *bytes;
    uint32_t got_slot;
    /* A target in here is a jump within the function. The size may be 0. */
    uint32_t body_start;
    uint32_t body_size;
};

struct detour;

struct probe_writer {
    struct writer writer;
    int32_t tls_offset;         /* of struct stub_tls, from fs */
    uint32_t slow_path_pointer; /* arena offset */
    ARRAY_OF(struct detour) detours;
};

/* Writes the pointer to the slow path. */
void probes_begin(struct probe_writer *probes, int32_t tls_offset);
/* Writes the rarely taken parts of all probes, away from the hot ones. */
void probes_end(struct probe_writer *probes);

void probes_put(struct probe_writer *probes, struct probe probe);
/* The form is FORM_DIRECT or FORM_WATCH. */
void probes_put_indirect(struct probe_writer *probes, struct probe probe,
                         const struct jump_target *target);
void probes_put_hook(struct probe_writer *probes, uint32_t hook);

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
