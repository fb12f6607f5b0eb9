/* A decoded instruction, reduced to what planning needs, with the marks that planning adds. */
#ifndef PATCHER_CODE_INSTRUCTION_H
#define PATCHER_CODE_INSTRUCTION_H

#include "patcher/elf/binary.h"

enum instruction_kind {
    KIND_PLAIN,
    KIND_FILLER, /* what assemblers pad with */
    KIND_GUARD,  /* admits indirect jumps and calls, and so must stay where they arrive */
    KIND_PUSH,
    KIND_CALL,
    KIND_INDIRECT_CALL,
    KIND_BRANCH,
    /* Control does not pass these. */
    KIND_JUMP,
    KIND_INDIRECT_JUMP,
    KIND_RETURN,
    KIND_TRAP,
    KIND_INVALID, /* the shortest step over what is no known instruction */
};

enum instruction_trait {
    TRAIT_SHORT = 1 << 0,         /* a jump that cannot reach a stub */
    TRAIT_PC_RELATIVE = 1 << 1,   /* `target` is its memory operand */
    TRAIT_TAKES_ADDRESS = 1 << 2, /* `target` is a value, and is not accessed */
    TRAIT_ABSOLUTE = 1 << 3,      /* `target` is a constant that may be an address in the module */
    TRAIT_IMMOVABLE = 1 << 4,
    TRAIT_READS_FLAGS = 1 << 5,
    TRAIT_SETS_FLAGS = 1 << 6,
    TRAIT_RED_ZONE = 1 << 7,      /* addresses memory below the stack pointer */
    TRAIT_ADDS = 1 << 8,          /* leaves a sum in register `operand` */
    TRAIT_LOADS = 1 << 9,         /* copies a value to register `operand` */
    TRAIT_VIA_REGISTER = 1 << 10, /* jumps to register `operand` */
};

enum instruction_mark {
    MARK_REACHED = 1 << 0,
    MARK_PINNED = 1 << 1, /* control can arrive here in a way that cannot be redirected */
    MARK_ROOT = 1 << 2,   /* and it is known to be code */
    MARK_LABEL = 1 << 3,  /* its address is taken */
    MARK_DATA = 1 << 4,   /* it is read */
    MARK_TARGET = 1 << 5, /* of a direct jump within the function */
    MARK_SHORT_TARGET = 1 << 6,
    MARK_PADDING = 1 << 7,   /* never runs */
    MARK_EXIT = 1 << 8,      /* control may leave the function here */
    MARK_MAY_STAY = 1 << 9,  /* an indirect jump that may also stay within the function */
    MARK_LOOPS = 1 << 10,    /* a jump back to the function's entry */
    MARK_MOVED = 1 << 11,    /* runs in a stub instead */
    MARK_HAS_SLOT = 1 << 12, /* is replaced by a short jump, to a long one nearby */
};

struct instruction {
    uint32_t address;
    uint32_t target;
    uint32_t stub; /* where its copy is in the arena, once it is emitted */
    uint16_t traits;
    uint16_t marks;
    uint8_t length;
    uint8_t kind;
    uint8_t encoding; /* the architecture's own note on its bytes */
    uint8_t operand;  /* a register number, or a branch's condition */
};

static inline uint32_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->length;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->kind < KIND_JUMP;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->kind == KIND_CALL || instruction->kind == KIND_INDIRECT_CALL;
}

static inline bool instruction_is_direct_jump(const struct instruction *instruction)
{
    return instruction->kind == KIND_JUMP || instruction->kind == KIND_BRANCH;
}

/* Whether a stub runs on from its copy to whatever comes next. */
static inline bool instruction_continues_in_stub(const struct instruction *instruction)
{
    return instruction->marks & MARK_MOVED && instruction_falls_through(instruction) &&
           !instruction_is_call(instruction);
}

/* The place in the module that a jump reads its target from, or NO_ADDRESS. */
static inline uint32_t instruction_got_slot(const struct instruction *jump)
{
    return jump->kind == KIND_INDIRECT_JUMP && jump->traits & TRAIT_PC_RELATIVE ? jump->target
                                                                                : NO_ADDRESS;
}

#endif
