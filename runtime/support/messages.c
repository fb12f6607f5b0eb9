#include "runtime/support/messages.h"

#include "runtime/support/array.h"
#include "runtime/support/names.h"

#include <stdarg.h>
#include <stdio.h>

static const char *speaker = "probe";

void messages_set_speaker(const char *name)
{
    speaker = name;
    xmalloc_set_program_name(name);
}

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    char *printable = name_printable(text);
    fprintf(stderr, "%s: %s\n", speaker, printable);
    fflush(stderr);
    free(printable);
    free(text);
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void message_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(EXIT_ERROR);
}

void message_fail_if(const char *problem)
{
    if (problem)
        message_fail("%s", problem);
}
