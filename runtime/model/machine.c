#include "runtime/inside/journal/machine.h"

#include "runtime/counters/arch/arch.h"
#include "runtime/support/text_file.h"

#include <libiberty/safe-ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

struct machine machine_describe(void)
{
    struct machine machine = {.cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
                              .started_at = time(NULL)};
    struct utsname system = {0};
    uname(&system);
    snprintf(machine.host, sizeof machine.host, "%s", system.nodename);
    snprintf(machine.kernel, sizeof machine.kernel, "%s", system.release);
    arch_processor_name(machine.cpu, sizeof machine.cpu);
    return machine;
}

uint32_t machine_boot(void)
{
    char *id = text_file_first_line("/proc/sys/kernel/random/boot_id");
    const uint32_t boot = id ? (uint32_t)crc32_z(0, (const Bytef *)id, strlen(id)) : 0;
    free(id);
    return boot;
}

uint32_t machine_origin_of(uint64_t inode)
{
    const uint32_t origin = (uint32_t)crc32(machine_boot(), (const Bytef *)&inode, sizeof inode);
    return origin ? origin : 1;
}

static void make_printable(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (; *text; text++)
        if (!ISPRINT(*text))
            *text = '?';
}

void machine_make_printable(struct machine *machine)
{
    make_printable(machine->host, sizeof machine->host);
    make_printable(machine->kernel, sizeof machine->kernel);
    make_printable(machine->cpu, sizeof machine->cpu);
}
