/* Says what a probe is to record and what it must leave alone, for any architecture. */
#ifndef PATCHER_WRITER_PROBE_H
#define PATCHER_WRITER_PROBE_H

#include "patcher/code/instruction.h"
#include "patcher/writer/writer.h"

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

/* A rarely taken part of a probe, which is still to be written. The architecture defines it. */
struct detour;

struct probe_writer {
    struct writer writer;
    int32_t tls_offset;         /* of struct stub_tls, from the thread pointer */
    uint32_t slow_path_pointer; /* arena offset */
    ARRAY_OF(struct detour) detours;
};

#endif
