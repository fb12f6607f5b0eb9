#include "patcher/arch/x86_64/shape.h"

#include "patcher/code/instruction.h"
#include "runtime/support/array.h"

#include <capstone/capstone.h>
#include <string.h>

enum {
    REX_B = 1,
    REX_R = 4,
    REX_W = 8,
    MODRM_REGISTER = 3,
    RM_SIB = 4,
    RM_NO_BASE = 5,
    GROUP_FAR_CALL = 3,
    GROUP_FAR_JUMP = 5,
};

struct shape_reader {
    csh capstone;
    cs_insn *scratch;
};

/* Where the opcode is. Capstone's own offsets are wrong after some prefixes. */
struct opcode {
    uint8_t end;
    uint8_t map; /* 0: one byte, 1: 0F, 2: 0F 38, 3: 0F 3A */
    uint8_t byte;
    uint8_t rex;
    bool is_vector; /* VEX or EVEX */
    bool has_address_prefix;
    bool has_size_prefix;
    bool has_repeat_prefix;
};

struct shape_reader *shape_reader_create(void)
{
    struct shape_reader *reader = xmalloc(sizeof *reader);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &reader->capstone) != CS_ERR_OK)
        xmalloc_failed(sizeof *reader);
    cs_option(reader->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    reader->scratch = cs_malloc(reader->capstone);
    return reader;
}

static bool find_opcode(const uint8_t *bytes, struct opcode *opcode)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};
    *opcode = (struct opcode){0};
    size_t at = 0;
    for (; memchr(legacy, bytes[at], sizeof legacy) || (bytes[at] & 0xf0) == 0x40; at++) {
        if (at == LONGEST_INSTRUCTION - 1)
            return false;
        opcode->rex = (bytes[at] & 0xf0) == 0x40 ? bytes[at] : 0;
        opcode->has_address_prefix |= bytes[at] == 0x67;
        opcode->has_size_prefix |= bytes[at] == 0x66;
        opcode->has_repeat_prefix |= bytes[at] == 0xf3;
    }
    const uint8_t escape = bytes[at];
    opcode->is_vector = escape == 0xc5 || escape == 0xc4 || escape == 0x62;
    if (opcode->is_vector) {
        opcode->map = escape == 0xc5 ? 1 : bytes[at + 1] & (escape == 0xc4 ? 0x1f : 0x07);
        at += escape == 0xc5 ? 2 : escape == 0xc4 ? 3 : 4;
    } else if (escape == 0x0f) {
        opcode->map = bytes[at + 1] == 0x38 ? 2 : bytes[at + 1] == 0x3a ? 3 : 1;
        at += opcode->map == 1 ? 1 : 2;
    }
    opcode->byte = bytes[at];
    opcode->end = (uint8_t)(at + 1);
    return true;
}

/* Describes the memory operand, and returns where its displacement ends. */
static uint8_t read_modrm(const uint8_t *bytes, const struct opcode *opcode, struct shape *shape)
{
    const uint8_t mod = bytes[opcode->end] >> 6;
    const uint8_t rm = bytes[opcode->end] & 7;
    const bool has_sib = mod != MODRM_REGISTER && rm == RM_SIB;
    const uint8_t base = has_sib ? bytes[opcode->end + 1] & 7 : rm;
    shape->modrm = opcode->end;
    shape->value = shape->key_length = (uint8_t)(opcode->end + 1 + has_sib);
    shape->value_size = mod == 1 ? 1 : mod == 2 || (mod == 0 && base == RM_NO_BASE) ? 4 : 0;
    if (mod == 0 && rm == RM_NO_BASE)
        shape->traits |= TRAIT_PC_RELATIVE | (opcode->has_address_prefix ? TRAIT_IMMOVABLE : 0);
    else if (has_sib && base == RM_SIB && shape->value_size && !(opcode->rex & REX_B))
        shape->traits |= TRAIT_RED_ZONE;
    else if (shape->value_size == 4)
        shape->traits |= TRAIT_ABSOLUTE;
    return shape->value + shape->value_size;
}

/* Capstone 4 lacks much of AVX-512 and some newer system instructions, and decodes ud1 too short.
 * None of them jumps, and their lengths follow from the opcode map alone. */
static bool read_regular(const uint8_t *bytes, const struct opcode *opcode, struct shape *shape)
{
    static const uint8_t with_immediate[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    static const uint8_t system_groups[] = {0x01, 0x0d, 0x1a, 0x1b, 0x1c, 0x1e, 0xae, 0xb9, 0xc7};
    const bool is_known =
        opcode->is_vector
            ? opcode->map >= 1 && opcode->map <= 6
            : opcode->map >= 2 ||
                  (opcode->map == 1 && memchr(system_groups, opcode->byte, sizeof system_groups));
    if (!is_known || opcode->map == 4)
        return false;
    if (opcode->map == 1 && opcode->byte == 0x77) { /* vzeroupper and vzeroall */
        shape->length = shape->key_length = opcode->end;
        return true;
    }
    const bool has_immediate =
        opcode->map == 3 || (opcode->map == 1 && memchr(with_immediate, opcode->byte, 8));
    shape->length = read_modrm(bytes, opcode, shape) + has_immediate;
    if (!opcode->is_vector && opcode->map == 1) {
        shape->traits |= TRAIT_IMMOVABLE;
        shape->kind = opcode->byte == 0xb9 ? KIND_TRAP : KIND_PLAIN;
    }
    return shape->length <= LONGEST_INSTRUCTION;
}

static uint16_t flag_traits(const cs_insn *decoded, const struct opcode *opcode)
{
    const uint8_t row = opcode->byte >> 4;
    if (opcode->map == 0 ? row == 7 : opcode->map == 1 && (row == 4 || row == 8 || row == 9))
        return TRAIT_READS_FLAGS; /* jcc, cmovcc and setcc */
    switch (decoded->id) {
    case X86_INS_ADC:
    case X86_INS_ADCX:
    case X86_INS_ADOX:
    case X86_INS_SBB:
    case X86_INS_RCL:
    case X86_INS_RCR:
    case X86_INS_CMC:
    case X86_INS_LAHF:
    case X86_INS_PUSHF:
    case X86_INS_PUSHFQ:
        return TRAIT_READS_FLAGS;
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
    case X86_INS_PUSH:
    case X86_INS_POP:
    case X86_INS_NOP:
    case X86_INS_NOT:
    case X86_INS_XCHG:
    case X86_INS_LEAVE:
        return 0;
    default:
        break;
    }
    /* Vector moves leave the flags alone. Of the rest, most write some of them. */
    const cs_x86 *x86 = &decoded->detail->x86;
    return x86->eflags || opcode->map == 0 ? TRAIT_SETS_FLAGS : 0;
}

static void classify_transfer(const cs_insn *decoded, const uint8_t *bytes,
                              const struct opcode *opcode, struct shape *shape)
{
    const bool is_call = decoded->id == X86_INS_CALL;
    if (shape->modrm && decoded->id != X86_INS_XBEGIN) {
        shape->kind = is_call ? KIND_INDIRECT_CALL : KIND_INDIRECT_JUMP;
        if (bytes[shape->modrm] >> 6 == MODRM_REGISTER) {
            shape->traits |= TRAIT_VIA_REGISTER;
            shape->operand = (uint8_t)((bytes[shape->modrm] & 7) | (opcode->rex & REX_B) << 3);
        }
        return;
    }
    shape->kind = is_call ? KIND_CALL : decoded->id == X86_INS_JMP ? KIND_JUMP : KIND_BRANCH;
    shape->operand = opcode->byte & 0x0f;
    shape->value = shape->key_length = (uint8_t)(opcode->end + (decoded->id == X86_INS_XBEGIN));
    shape->value_size = shape->length - shape->value;
    shape->traits &= TRAIT_READS_FLAGS;
    if (shape->value_size == 1)
        shape->traits |= TRAIT_SHORT;
    /* loop, jrcxz and xbegin have no long form. A size prefix on a call belongs to a TLS sequence;
     * on a jump, processors disagree about it. */
    if ((shape->kind == KIND_BRANCH && !(shape->traits & TRAIT_READS_FLAGS)) ||
        opcode->has_size_prefix)
        shape->traits |= TRAIT_IMMOVABLE;
}

static void note_destination(const uint8_t *bytes, const struct opcode *opcode,
                             enum instruction_trait trait, struct shape *shape)
{
    if (!shape->modrm)
        return;
    const uint8_t modrm = bytes[shape->modrm];
    if (opcode->byte == 0x03 || opcode->byte == 0x2b || opcode->byte == 0x8b ||
        opcode->byte == 0x8d)
        shape->operand = (uint8_t)((modrm >> 3 & 7) | (opcode->rex & REX_R) << 1);
    else if (modrm >> 6 == MODRM_REGISTER)
        shape->operand = (uint8_t)((modrm & 7) | (opcode->rex & REX_B) << 3);
    else
        return;
    shape->traits |= (uint16_t)trait;
}

static void classify(const cs_insn *decoded, const uint8_t *bytes, const struct opcode *opcode,
                     struct shape *shape)
{
    /* Capstone 5 takes some far calls and jumps for near ones. */
    const int group = opcode->map == 0 && opcode->byte == 0xff ? bytes[opcode->end] >> 3 & 7 : 0;
    switch (group == GROUP_FAR_CALL   ? X86_INS_LCALL
            : group == GROUP_FAR_JUMP ? X86_INS_LJMP
                                      : decoded->id) {
    case X86_INS_NOP:
        shape->kind = KIND_FILLER;
        shape->traits = 0;
        break;
    case X86_INS_INT3:
        shape->kind = KIND_FILLER;
        shape->traits = TRAIT_IMMOVABLE;
        break;
    case X86_INS_PUSH:
        shape->kind = KIND_PUSH;
        break;
    case X86_INS_RET:
        shape->kind = KIND_RETURN;
        break;
    case X86_INS_LEA:
        shape->traits |= TRAIT_TAKES_ADDRESS;
        note_destination(bytes, opcode,
                         shape->traits & TRAIT_PC_RELATIVE ? TRAIT_LOADS : TRAIT_ADDS, shape);
        break;
    case X86_INS_MOV:
        note_destination(bytes, opcode, TRAIT_LOADS, shape);
        break;
    case X86_INS_ADD:
    case X86_INS_SUB:
        note_destination(bytes, opcode, TRAIT_ADDS, shape);
        break;
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_RETF:
    case X86_INS_RETFQ:
    case X86_INS_IRETQ:
    case X86_INS_LJMP:
        shape->kind = KIND_TRAP;
        shape->traits |= TRAIT_IMMOVABLE;
        break;
    case X86_INS_SYSCALL: /* the kernel, seccomp and cancellation all go by its address */
    case X86_INS_INT:
    case X86_INS_LCALL:
        shape->traits |= TRAIT_IMMOVABLE;
        break;
    case X86_INS_CALL:
    case X86_INS_JMP:
    case X86_INS_XBEGIN:
        classify_transfer(decoded, bytes, opcode, shape);
        break;
    default:
        if (opcode->map == 0 ? opcode->byte >> 4 == 7 || opcode->byte >> 2 == 0xe0 >> 2
                             : opcode->map == 1 && opcode->byte >> 4 == 8)
            classify_transfer(decoded, bytes, opcode, shape);
    }
}

static bool has_modrm(const cs_x86 *x86)
{
    for (uint8_t i = 0; i < x86->op_count; i++)
        if (x86->operands[i].type == X86_OP_MEM && x86->operands[i].mem.base == X86_REG_RIP)
            return true;
    return x86->encoding.modrm_offset != 0;
}

static void read_operands(const cs_insn *decoded, const uint8_t *bytes, const struct opcode *opcode,
                          struct shape *shape)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    uint8_t immediate = opcode->end;
    if (has_modrm(x86) && opcode->end < shape->length)
        immediate = read_modrm(bytes, opcode, shape);
    else
        shape->key_length = x86->encoding.imm_offset == opcode->end ? opcode->end : shape->length;
    /* A constant that is moved, pushed or compared with a whole register may be the address of a
     * label, in a fixed binary. */
    const bool takes_constant =
        decoded->id == X86_INS_MOV || decoded->id == X86_INS_PUSH || decoded->id == X86_INS_ADD ||
        (decoded->id == X86_INS_CMP && opcode->rex & REX_W && !shape->value_size);
    const bool is_wide_move = decoded->id == X86_INS_MOVABS && (opcode->byte & 0xf8) == 0xb8;
    if (((takes_constant && shape->length == immediate + 4) || is_wide_move) &&
        !(shape->traits & (TRAIT_PC_RELATIVE | TRAIT_RED_ZONE))) {
        shape->traits |= TRAIT_ABSOLUTE | TRAIT_TAKES_ADDRESS;
        shape->value = immediate;
        shape->value_size = 4;
    }
}

bool shape_read(struct shape_reader *reader, const uint8_t *bytes, struct shape *shape)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    *shape = (struct shape){0};
    if (memcmp(bytes, endbr64, sizeof endbr64) == 0) {
        *shape = (struct shape){
            .kind = KIND_GUARD, .traits = TRAIT_IMMOVABLE, .length = 4, .key_length = 4};
        return true;
    }
    struct opcode opcode;
    if (!find_opcode(bytes, &opcode))
        return false;
    const bool is_misread = opcode.is_vector || (opcode.map == 1 && opcode.byte == 0xb9) ||
                            (opcode.map == 1 && opcode.byte >= 0x1a && opcode.byte <= 0x1c) ||
                            (opcode.map == 1 && opcode.byte == 0x1e && opcode.has_repeat_prefix);
    const uint8_t *cursor = bytes;
    size_t size = LONGEST_INSTRUCTION;
    uint64_t address = 0;
    if (is_misread || !cs_disasm_iter(reader->capstone, &cursor, &size, &address, reader->scratch))
        return read_regular(bytes, &opcode, shape);

    const cs_insn *decoded = reader->scratch;
    shape->length = (uint8_t)decoded->size;
    /* AMD's XOP has a prefix that find_opcode() takes for an opcode. */
    if (shape->length < opcode.end ||
        (opcode.map == 0 && opcode.byte == 0x8f && bytes[opcode.end] & 0x38)) {
        shape->key_length = shape->length;
        shape->traits = TRAIT_IMMOVABLE;
        return shape->length >= opcode.end;
    }
    read_operands(decoded, bytes, &opcode, shape);
    shape->traits |= flag_traits(decoded, &opcode);
    classify(decoded, bytes, &opcode, shape);
    /* Processors, and Capstone's releases, disagree about the length of a 16-bit jump. */
    const bool is_16_bit =
        shape->value_size == 2 || (shape->value_size == 4 && !shape->modrm &&
                                   opcode.has_size_prefix && !(opcode.rex & REX_W));
    return shape->value + shape->value_size <= shape->length &&
           (shape->kind < KIND_CALL || !is_16_bit);
}
