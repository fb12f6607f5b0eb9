/* Errors and warnings: one printable line each, on standard error. */
#ifndef RUNTIME_SUPPORT_MESSAGES_H
#define RUNTIME_SUPPORT_MESSAGES_H

enum {
    EXIT_ERROR = 2
};

/* Who is speaking. It is "probe" unless this is called. */
void messages_set_speaker(const char *name);

void message_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void message_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Fails with the problem, if there is one. */
void message_fail_if(const char *problem);

#endif
