#include "runtime/archive/probe_file.h"

#include "runtime/archive/reader.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    NS_PER_SECOND = 1000000000
};

/* A name is SECONDS.NANOSECONDS-PID, and then the rank if there is one. */
static struct journal_label label_of(const char *name)
{
    char *point = NULL;
    char *end = NULL;
    const uint64_t seconds = name ? strtoull(name, &point, 10) : 0;
    const uint64_t ns = seconds && *point == '.' ? strtoull(point + 1, &end, 10) : 0;
    const char *tag = name ? strstr(name, RANK_TAG) : NULL;
    return (struct journal_label){end && *end == '-' ? seconds * NS_PER_SECOND + ns : 0,
                                  tag ? (int32_t)strtol(tag + strlen(RANK_TAG), NULL, 10)
                                      : NO_RANK};
}

static char *unless_sound(const char *damage)
{
    return damage ? xasprintf("the file is damaged: %s", damage) : NULL;
}

static char *take_problem(struct journal_file *journal)
{
    char *problem = journal->problem;
    journal->problem = NULL;
    return problem;
}

char *probe_file_open(struct probe_file *file, int descriptor, const char *name)
{
    *file = (struct probe_file){.descriptor = descriptor, .label = label_of(name)};
    struct preamble preamble;
    const ssize_t got = pread(descriptor, &preamble, sizeof preamble, 0);
    if (got != sizeof preamble)
        return got < 0 ? xstrdup(strerror(errno)) : unless_sound("it is truncated");
    const bool is_journal = memcmp(preamble.magic, JOURNAL_MAGIC, sizeof preamble.magic) == 0;
    const uint32_t version = le32toh(preamble.version);
    if (!is_journal && memcmp(preamble.magic, ARCHIVE_MAGIC, sizeof preamble.magic) != 0)
        return xstrdup("it is not a libprobe profile: its magic number is wrong");
    if (version > PROFILE_VERSION)
        return xasprintf("it has format version %" PRIu32
                         ", from a newer libprobe; this one reads up to version %d",
                         version, PROFILE_VERSION);
    if (!version)
        return unless_sound("its header makes no sense");
    if (!is_journal && version > 1)
        return unless_sound(archive_summarise(descriptor, &file->summary));
    if (journal_file_read_header(&file->journal, descriptor))
        file->summary = harvest_summary(&file->journal, file->label);
    return take_problem(&file->journal);
}

char *probe_file_read(struct probe_file *file, struct code_files *code_files,
                      struct recording_sink *sink)
{
    if (file->summary.is_archive)
        return unless_sound(archive_read(file->descriptor, sink));
    if (journal_file_open(&file->journal, file->descriptor))
        harvest_journal(&file->journal, file->label, code_files, sink);
    else
        sink->end(sink);
    return take_problem(&file->journal);
}
