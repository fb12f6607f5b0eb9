/* A value of the program's that a probe records. */
#ifndef PATCHER_WRITER_VALUE_H
#define PATCHER_WRITER_VALUE_H

#include "runtime/inside/journal/stub_abi.h"

#include <stdbool.h>

enum {
    VALUE_LOAD_LIMIT = 4
};

enum value_type {
    VALUE_WORD,
    VALUE_INT,
    VALUE_STRING,
};

/* Where a value starts from. Only a marker's arguments are anything but whole registers. */
struct operand {
    enum {
        OPERAND_REGISTER,
        OPERAND_MEMORY,   /* at the offset from the register */
        OPERAND_VARIABLE, /* at the offset in the module */
        OPERAND_CONSTANT, /* the offset */
    } kind;
    uint8_t source; /* a register's number */
    int8_t size;    /* in bytes, negative if it is signed; 0 is a word */
    int64_t offset;
};

struct value {
    struct operand operand;
    uint8_t argument; /* from 1, if that is how the register was named */
    bool is_result;
    bool has_factor;
    uint8_t factor; /* a register's number */
    bool is_summed;
    enum value_type type;
    uint32_t load_count;
    int32_t offsets[VALUE_LOAD_LIMIT]; /* each is added, and then the word there is loaded */
};

struct value_list {
    struct value items[VALUE_LIMIT];
    uint32_t count;
    bool has_sum;
    char *names; /* with commas between */
};

#endif
