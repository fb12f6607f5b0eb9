/* PROBE_TXN: NAME=POINT>POINT... definitions with semicolons between. */
#ifndef PATCHER_PLAN_TRANSACTIONS_H
#define PATCHER_PLAN_TRANSACTIONS_H

#include "patcher/plan/selector.h"
#include "patcher/plan/values.h"

enum point_kind {
    POINT_ENTRY,
    POINT_RETURN,
    POINT_OFFSET,
    POINT_LINE,
    POINT_MARKER,
};

/* Why a point is not in a module. The lowest says the most. */
enum miss_rank {
    MISS_REFUSED,
    MISS_NEAR,
    MISS_ABSENT = 1 << 20, /* ranks in between are a nearest name's distance */
};

struct point {
    char *label;       /* as written, without its values */
    char *transaction; /* on a first point alone */
    enum point_kind kind;
    struct selector selector; /* for a line or a marker, the pattern is the file or PROVIDER:NAME */
    uint32_t number;          /* the offset or the line */
    uint32_t id;              /* with those of its flags that the definition settles */
    struct value key;
    struct value by;

    /* What planning found */
    uint32_t site_count;
    char *problem;
    uint32_t problem_rank;
};

typedef ARRAY_OF(struct point) point_array;

/* Adds the points of each definition, and a message for each malformed one. */
void transactions_parse(point_array *points, const char *text, string_array *problems);

/* Adds a point that belongs to no transaction. Returns NULL, or a message to free. */
char *transactions_parse_point(point_array *points, const char *text);

void transactions_free(point_array *points);

#endif
