/* What the commands that read runs share. Whatever goes wrong ends the command with a message. */
#ifndef PRELOAD_CLI_PARTS_READING_H
#define PRELOAD_CLI_PARTS_READING_H

#include "runtime/model/profile.h"

#include <stdio.h>

/* Merges the runs, or reads the latest if there are none, into a profile. */
void reading_load(struct profile *profile, struct profile_query query, char *const *paths,
                  int count);

/* Hides the functions that a list of selectors leaves out. Fails, with the nearest spelling, if
 * a selector matches nothing in any of the profiles. They need `wants_uncalled`. */
void reading_filter(struct profile *profiles, uint32_t count, const char *list);

/* A flag's value: a whole number in the range, or an index into `words`. */
uint64_t reading_number(const char *flag, const char *value, uint64_t least, uint64_t most);
uint32_t reading_word(const char *flag, const char *value, const char *const *words,
                      uint32_t count);
/* A count, or LISTING_ALL for "all". */
uint32_t reading_limit(const char *flag, const char *value);

/* `path` is NULL or "-" for standard output. */
FILE *reading_open_output(const char *path);
int reading_close_output(FILE *file, const char *path);

#endif
