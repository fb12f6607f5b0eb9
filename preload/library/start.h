/* The two ways in, and the way out of the second. No other thread is running. */
#ifndef PRELOAD_LIBRARY_START_H
#define PRELOAD_LIBRARY_START_H

#include "preload/library/interface/control.h"

/* Of struct stub_tls, from the thread pointer. */
int32_t start_tls_offset(void);

/* Begins a recording with no probes yet. */
int64_t start_attach(const struct attach_request *request);

/* Ends it, once the code is the original again. */
void start_detach(bool frees_memory);

#endif
