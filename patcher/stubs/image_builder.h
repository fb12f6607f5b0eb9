/* Emits a planned module as an image. */
#ifndef PATCHER_STUBS_IMAGE_BUILDER_H
#define PATCHER_STUBS_IMAGE_BUILDER_H

#include "patcher/inside/format/image.h"
#include "patcher/plan/plan.h"

/* Facts about the live process that stubs depend on. */
struct image_target {
    int32_t tls_offset;
    bool has_tsc;
    bool has_counters; /* which only the slow path can read */
};

/* The caller frees these. */
struct image *image_of_module(struct plan *plan, struct module *module, struct image_target target);

/* Empty functions with probes, exported by enum calibration_probe. */
struct image *image_for_calibration(struct image_target target);

/* What a finished image's `fingerprint` must be. Its parts must be in bounds. */
uint64_t image_fingerprint(const struct image *image);

struct image_segment image_segment_of(const struct segment *segment);

#endif
