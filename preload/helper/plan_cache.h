/* Keeps the helper's replies in the user's cache folder, so that a program is analysed once.
 *
 * An entry is code that will run, so it is used only if it and its folder are the user's alone, its
 * key is the same to the byte, and no file that it was made from has changed.
 * The caller then checks the payload, and its checksum. Every failure here is silent: it only costs
 * time. */
#ifndef PRELOAD_HELPER_PLAN_CACHE_H
#define PRELOAD_HELPER_PLAN_CACHE_H

#include "runtime/support/array.h"

#include <stdbool.h>

/* Adds a path to a list of files, with all that would show a change to it, or that it is absent. */
void plan_cache_add_file(byte_array *files, const char *path);

/* The same without the path, for a key. */
void plan_cache_add_state(byte_array *key, const char *path);
void plan_cache_end_key(byte_array *key);

/* The payload stays mapped until the process ends. NULL if there is no usable entry. */
const void *plan_cache_find(const byte_array *key, size_t *size, uint32_t *checksum);

/* `files` lists further files that the payload depends on. Evicts the least recently used. */
void plan_cache_store(const byte_array *key, const byte_array *files, const byte_array *payload,
                      uint32_t checksum);

#endif
