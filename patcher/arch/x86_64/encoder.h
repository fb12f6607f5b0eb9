/* Writes instructions into an arena of stubs, and notes for each one how to unwind from it. */
#ifndef PATCHER_ARCH_X86_64_ENCODER_H
#define PATCHER_ARCH_X86_64_ENCODER_H

#include "patcher/arch/arch.h"

enum reg {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R11 = 11,
};

enum condition {
    IF_BELOW = 0x2,
    IF_NOT_BELOW = 0x3,
    IF_ZERO = 0x4,
    IF_NEGATIVE = 0x8,
    IF_NOT_NEGATIVE = 0x9,
    IF_GREATER = 0xf,
    ALWAYS = 0x10,
};

enum width {
    BITS_32,
    BITS_64,
};

/* The first byte of the "register, register or memory" form of each. */
enum operation {
    OP_ADD = 0x03,
    OP_OR = 0x0b,
    OP_SUB = 0x2b,
    OP_CMP = 0x3b,
    OP_TEST = 0x85,
    OP_MOV = 0x8b,
    OP_LEA = 0x8d,
    OP_STORE = 0x89, /* mov memory, register */
    OP_MOV_SIGNED_INT = 0x63,
    /* After the escape byte. */
    OP_MOV_IF_BELOW = 0x0f42,
    OP_MOV_IF_ZERO = 0x0f44,
    OP_MULTIPLY = 0x0faf,
    OP_MOV_BYTE = 0x0fb6, /* these two fill with zeros */
    OP_MOV_WORD = 0x0fb7,
    OP_MOV_SIGNED_BYTE = 0x0fbe,
    OP_MOV_SIGNED_WORD = 0x0fbf,
};

struct memory {
    enum {
        MEMORY_BASED,   /* [base + offset] */
        MEMORY_INDEXED, /* [base + rdx + offset] */
        MEMORY_THREAD,  /* fs:[offset] */
        MEMORY_MODULE,  /* the module's address `offset` */
        MEMORY_ARENA,
    } kind;
    enum reg base;
    int32_t offset;
};

static inline struct memory based(enum reg base, int32_t offset)
{
    return (struct memory){MEMORY_BASED, base, offset};
}

void put_push(struct writer *writer, enum reg reg);
void put_pop(struct writer *writer, enum reg reg);
void put_push_immediate(struct writer *writer, uint32_t value);
/* lea rsp, [rsp - bytes], which leaves the flags alone. */
void put_deepen_stack(struct writer *writer, int32_t bytes);
void put_with_memory(struct writer *writer, enum operation operation, enum width width,
                     enum reg reg, struct memory memory);
void put_with_register(struct writer *writer, enum operation operation, enum reg to, enum reg from);
void put_mov_immediate(struct writer *writer, enum reg reg, uint32_t value);
void put_store_immediate(struct writer *writer, struct memory memory, uint32_t value);
/* 64 bits, and the flags are kept. */
void put_store_zero(struct writer *writer, struct memory memory);
void put_not(struct writer *writer, enum reg reg);
void put_cmp_rax_immediate(struct writer *writer, uint32_t value);
void put_shl(struct writer *writer, enum reg reg, uint8_t bits);
void put_xadd(struct writer *writer, struct memory memory, enum reg reg);
void put_dec_word(struct writer *writer, struct memory memory);
void put_lfence(struct writer *writer);
void put_rdtsc(struct writer *writer);
void put_flags_to_rax(struct writer *writer);
void put_flags_from_rax(struct writer *writer);
/* The callee pops one word. */
void put_call_popping(struct writer *writer, struct memory pointer);
void put_jmp_register(struct writer *writer, enum reg reg);
/* These return the site for arch_bind(). */
uint32_t put_jump(struct writer *writer, enum condition condition);
uint32_t put_push_literal(struct writer *writer);

/* The program's own instructions, whose bytes are given. */
void put_copy(struct writer *writer, const struct instruction *instruction, const uint8_t *bytes);
/* mov rax, or jmp, with the operand of an indirect jump or call, at the writer's depth. */
void put_load_operand(struct writer *writer, const struct instruction *from, const uint8_t *bytes);
void put_jmp_operand(struct writer *writer, const struct instruction *from, const uint8_t *bytes);

#endif
