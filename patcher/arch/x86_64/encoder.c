#include "patcher/arch/x86_64/encoder.h"

#include <string.h>

enum {
    REX = 0x40,
    REX_W = 0x08,
    REX_XB = 0x03,
    REX_B = 0x01,
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_WORD = 0x66,
    PREFIX_ADDRESS = 0x67,
    ESCAPE = 0x0f,
    GROUP_FF = 0xff,
    MOD_BYTE = 0x40,
    MOD_LONG = 0x80,
    MOD_REGISTER = 0xc0,
    RM_SIB = 4,
    RM_RIP = 5,
    SIB_RSP = 0x24,
    SIB_ABSOLUTE = 0x25,
};

/* What the reg field of GROUP_FF selects. */
enum {
    FF_DEC = 1,
    FF_CALL = 2,
    FF_JMP = 4,
    FF_PUSH = 6,
};

static void deepen(struct writer *writer, int32_t bytes)
{
    writer_stand_for(writer, writer->origin, writer->depth + (uint32_t)bytes);
}

void arch_bind(struct writer *writer, uint32_t site, uint32_t target)
{
    const uint32_t displacement = target - site;
    memcpy(writer->bytes.items + site - 4, &displacement, 4);
}

void arch_bind_to_module(struct writer *writer, uint32_t site, uint32_t address)
{
    arch_bind(writer, site, address);
    writer_fixup(writer, site - 4, FIXUP_MODULE_DISTANCE);
}

/* Only for instructions that end with their memory operand, or whose operand has a base. */
static void put_memory(struct writer *writer, uint32_t reg_field, struct memory memory)
{
    const uint8_t reg = (uint8_t)(reg_field << 3);
    if (memory.kind == MEMORY_THREAD) {
        PUT(writer, reg | RM_SIB, SIB_ABSOLUTE);
        put_32(writer, (uint32_t)memory.offset);
    } else if (memory.kind == MEMORY_INDEXED) {
        PUT(writer, MOD_LONG | reg | RM_SIB, (uint8_t)(RDX << 3 | memory.base));
        put_32(writer, (uint32_t)memory.offset);
    } else if (memory.kind == MEMORY_BASED) {
        const bool is_byte = memory.offset >= INT8_MIN && memory.offset <= INT8_MAX;
        PUT(writer, (uint8_t)((!memory.offset ? 0
                               : is_byte      ? MOD_BYTE
                                              : MOD_LONG) |
                              reg | memory.base));
        if (memory.base == RSP)
            PUT(writer, SIB_RSP);
        if (memory.offset)
            put_bytes(writer, &memory.offset, is_byte ? 1 : 4);
    } else {
        PUT(writer, reg | RM_RIP);
        const uint32_t site = put_32(writer, 0);
        if (memory.kind == MEMORY_MODULE)
            arch_bind_to_module(writer, site, (uint32_t)memory.offset);
        else
            arch_bind(writer, site, (uint32_t)memory.offset);
    }
}

static void put_operation(struct writer *writer, enum operation operation)
{
    if (operation >> 8)
        PUT(writer, ESCAPE);
    PUT(writer, (uint8_t)operation);
}

void put_with_memory(struct writer *writer, enum operation operation, enum width width,
                     enum reg reg, struct memory memory)
{
    if (memory.kind == MEMORY_THREAD)
        PUT(writer, PREFIX_FS);
    if (width == BITS_64)
        PUT(writer, REX | REX_W);
    put_operation(writer, operation);
    put_memory(writer, reg, memory);
}

void put_with_register(struct writer *writer, enum operation operation, enum reg to, enum reg from)
{
    PUT(writer, REX | REX_W | (from >= R8 ? REX_B : 0));
    put_operation(writer, operation);
    PUT(writer, (uint8_t)(MOD_REGISTER | to << 3 | (from & 7)));
}

void put_push(struct writer *writer, enum reg reg)
{
    PUT(writer, (uint8_t)(0x50 | reg));
    deepen(writer, 8);
}

void put_pop(struct writer *writer, enum reg reg)
{
    PUT(writer, (uint8_t)(0x58 | reg));
    deepen(writer, -8);
}

void put_push_immediate(struct writer *writer, uint32_t value)
{
    PUT(writer, 0x68);
    put_32(writer, value);
    deepen(writer, 8);
}

uint32_t put_push_literal(struct writer *writer)
{
    PUT(writer, GROUP_FF, FF_PUSH << 3 | RM_RIP);
    const uint32_t site = put_32(writer, 0);
    deepen(writer, 8);
    return site;
}

void put_deepen_stack(struct writer *writer, int32_t bytes)
{
    put_with_memory(writer, OP_LEA, BITS_64, RSP, based(RSP, -bytes));
    deepen(writer, bytes);
}

void put_mov_immediate(struct writer *writer, enum reg reg, uint32_t value)
{
    PUT(writer, (uint8_t)(0xb8 | reg));
    put_32(writer, value);
}

void put_not(struct writer *writer, enum reg reg)
{
    PUT(writer, REX | REX_W, 0xf7, (uint8_t)(MOD_REGISTER | 2 << 3 | reg));
}

void put_store_immediate(struct writer *writer, struct memory memory, uint32_t value)
{
    PUT(writer, 0xc7);
    put_memory(writer, 0, memory);
    put_32(writer, value);
}

void put_store_zero(struct writer *writer, struct memory memory)
{
    PUT(writer, REX | REX_W);
    put_store_immediate(writer, memory, 0);
}

void put_cmp_rax_immediate(struct writer *writer, uint32_t value)
{
    PUT(writer, REX | REX_W, 0x3d);
    put_32(writer, value);
}

void put_shl(struct writer *writer, enum reg reg, uint8_t bits)
{
    PUT(writer, REX | REX_W, 0xc1, (uint8_t)(MOD_REGISTER | 4 << 3 | reg), bits);
}

void put_xadd(struct writer *writer, struct memory memory, enum reg reg)
{
    PUT(writer, REX | REX_W, ESCAPE, 0xc1);
    put_memory(writer, reg, memory);
}

void put_dec_word(struct writer *writer, struct memory memory)
{
    PUT(writer, PREFIX_WORD, GROUP_FF);
    put_memory(writer, FF_DEC, memory);
}

void put_lfence(struct writer *writer)
{
    PUT(writer, ESCAPE, 0xae, 0xe8);
}

void put_rdtsc(struct writer *writer)
{
    PUT(writer, ESCAPE, 0x31);
}

/* pushf and popf are slow, and leak a debugger's trap flag. */
void put_flags_to_rax(struct writer *writer)
{
    PUT(writer, 0x9f);               /* lahf */
    PUT(writer, ESCAPE, 0x90, 0xc0); /* seto al */
}

void put_flags_from_rax(struct writer *writer)
{
    PUT(writer, 0x04, 0x7f); /* add al, 127: overflows if al is 1 */
    PUT(writer, 0x9e);       /* sahf */
}

void arch_put_return(struct writer *writer)
{
    PUT(writer, 0xc3);
}

void put_call_popping(struct writer *writer, struct memory pointer)
{
    PUT(writer, GROUP_FF);
    put_memory(writer, FF_CALL, pointer);
    deepen(writer, -8);
}

void put_jmp_register(struct writer *writer, enum reg reg)
{
    PUT(writer, (uint8_t)(REX | reg >> 3), GROUP_FF,
        (uint8_t)(MOD_REGISTER | FF_JMP << 3 | (reg & 7)));
}

uint32_t put_jump(struct writer *writer, enum condition condition)
{
    if (condition == ALWAYS)
        PUT(writer, 0xe9);
    else
        PUT(writer, ESCAPE, (uint8_t)(0x80 | condition));
    return put_32(writer, 0);
}

void put_copy(struct writer *writer, const struct instruction *instruction, const uint8_t *bytes)
{
    const uint32_t start = writer_here(writer);
    put_bytes(writer, bytes, instruction->length);
    if (instruction->traits & TRAIT_PC_RELATIVE) {
        /* The displacement counts from the end of the instruction, past any immediate. */
        const uint32_t site = start + instruction->encoding + 5;
        arch_bind_to_module(writer, site, instruction->target - (writer_here(writer) - site));
    }
}

static void put_borrowed_operand(struct writer *writer, const struct instruction *from,
                                 const uint8_t *bytes, uint8_t opcode, uint32_t reg_field)
{
    uint8_t rex = 0;
    for (const uint8_t *prefix = bytes; prefix < bytes + from->encoding - 1; prefix++) {
        rex = (*prefix & 0xf0) == REX ? *prefix & REX_XB : 0;
        if (*prefix == PREFIX_FS || *prefix == PREFIX_GS || *prefix == PREFIX_ADDRESS)
            PUT(writer, *prefix);
    }
    PUT(writer, REX | REX_W | rex, opcode);

    const uint8_t *operand = bytes + from->encoding;
    const uint8_t mod = operand[0] & MOD_REGISTER;
    const uint8_t reg_and_rm = (uint8_t)(reg_field << 3 | (operand[0] & 7));
    if (from->traits & TRAIT_PC_RELATIVE) {
        put_memory(writer, reg_field, (struct memory){MEMORY_MODULE, RAX, (int32_t)from->target});
    } else if (mod != MOD_REGISTER && (operand[0] & 7) == RM_SIB && (operand[1] & 7) == RSP &&
               !(rex & REX_B)) {
        uint32_t displacement = mod == MOD_BYTE ? (uint32_t)(int8_t)operand[2] : 0;
        if (mod == MOD_LONG)
            memcpy(&displacement, operand + 2, sizeof displacement);
        PUT(writer, MOD_LONG | reg_and_rm, operand[1]);
        put_32(writer, displacement + writer->depth);
    } else {
        PUT(writer, mod | reg_and_rm);
        put_bytes(writer, operand + 1, from->length - from->encoding - 1U);
    }
}

void put_load_operand(struct writer *writer, const struct instruction *from, const uint8_t *bytes)
{
    put_borrowed_operand(writer, from, bytes, OP_MOV, RAX);
}

void put_jmp_operand(struct writer *writer, const struct instruction *from, const uint8_t *bytes)
{
    put_borrowed_operand(writer, from, bytes, GROUP_FF, FF_JMP);
}
