/* Part of the file format: what has become of a process. */
#ifndef RUNTIME_INSIDE_JOURNAL_FATE_H
#define RUNTIME_INSIDE_JOURNAL_FATE_H

enum process_fate {
    FATE_NOT_NOTED,
    FATE_UNKNOWN, /* its end was not recorded, and it cannot be looked for from here */
    FATE_RUNNING,
    FATE_KILLED,
    FATE_FINISHED,
};

#endif
