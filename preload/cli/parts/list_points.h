/* The part of `probe list` that is about points: a module's markers, and those asked about. */
#ifndef PRELOAD_CLI_PARTS_LIST_POINTS_H
#define PRELOAD_CLI_PARTS_LIST_POINTS_H

#include "patcher/plan/plan.h"

#include <stdio.h>

/* These add to the plan's points, and fail on a malformed one. */
void list_points_add(struct plan *plan, const char *points);
void list_points_add_transactions(struct plan *plan, const char *definitions);
void list_points_add_markers(struct plan *plan);

/* Once the plan is made. */
void list_points_write_text(FILE *out, const struct plan *plan);
void list_points_write_json(FILE *out, const struct plan *plan);

#endif
