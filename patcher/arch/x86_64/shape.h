/* An instruction's shape: all that follows from its prefixes, opcode, ModRM and SIB, without its
 * displacement and immediate. Programs use few shapes, so Capstone is asked about each only once.
 */
#ifndef PATCHER_ARCH_X86_64_SHAPE_H
#define PATCHER_ARCH_X86_64_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    LONGEST_INSTRUCTION = 15,
    SHAPE_LOOKAHEAD = 24,
};

struct shape {
    uint16_t traits; /* those that hold if the displacement and immediate turn out to fit */
    uint8_t length;
    uint8_t kind;
    uint8_t modrm;
    uint8_t operand;
    uint8_t value; /* the offset of the field that `traits` speak of, or 0 */
    uint8_t value_size;
    uint8_t key_length; /* how many leading bytes decide all of this */
};

struct shape_reader;

struct shape_reader *shape_reader_create(void);

/* `bytes` must be readable for SHAPE_LOOKAHEAD bytes. Fails on an unknown instruction. */
bool shape_read(struct shape_reader *reader, const uint8_t *bytes, struct shape *shape);

#endif
