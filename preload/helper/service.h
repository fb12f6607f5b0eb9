/* `probe --helper`: the part of libprobe.so's work that is done outside the program. */
#ifndef PRELOAD_HELPER_SERVICE_H
#define PRELOAD_HELPER_SERVICE_H

/* Gets the whole command line, and returns the exit status. */
int service_run(int argc, char **argv);

#endif
