#include "runtime/sampling/records.h"

#include "runtime/inside/system/kernel.h"
#include "runtime/support/names.h"

enum {
    BUILD_ID_BYTES = 20
};

struct sample_record {
    struct perf_event_header header;
    struct task_id task;
    uint64_t time;
    uint64_t rest[]; /* the period, if it varies; the registers' ABI; unless that is none, rip */
};

struct mapping_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint8_t build_id_size;
    uint8_t reserved[3];
    uint8_t build_id[BUILD_ID_BYTES];
    uint32_t protection;
    uint32_t flags;
    char path[];
};

/* Of a fork or an exit. */
struct task_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
    uint32_t parent_tid;
};

struct name_record {
    struct perf_event_header header;
    struct task_id task;
    char name[];
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

uint64_t record_time(const struct perf_event_header *header)
{
    if (header->type == PERF_RECORD_SAMPLE)
        return ((const struct sample_record *)header)->time;
    return ((const uint64_t *)header)[header->size / sizeof(uint64_t) - 1];
}

static void take_sample(struct sampler *sampler, const struct sample_record *record)
{
    const uint64_t *word = record->rest;
    const struct sample_counts counts = {
        .samples = 1,
        .in_kernel =
            (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
        .events = sampler->sampling.period ? sampler->sampling.period : *word++};
    tally_sample(&sampler->tally, record->task, word[0] == PERF_SAMPLE_REGS_ABI_NONE ? 0 : word[1],
                 counts);
}

static void take_mapping(struct tally *tally, const struct mapping_record *record)
{
    const bool has_id = record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID &&
                        record->build_id_size <= BUILD_ID_BYTES;
    char *build_id = name_in_hex(record->build_id, has_id ? record->build_id_size : 0);
    const char *path = strcmp(record->path, "//anon") == 0 ? "[anonymous]" : record->path;
    tally_map(tally, record->pid,
              (struct tally_mapping){record->start, record->size, record->offset,
                                     tally_file_of(tally, path, build_id)});
    free(build_id);
}

static void take_name(struct tally *tally, const struct name_record *record)
{
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        tally_exec(tally, record->task.pid, record->name);
    tally_rename(tally, record->task, record->name);
}

void record_take(struct sampler *sampler, const struct perf_event_header *header)
{
    const struct task_record *task = (const void *)header;
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(sampler, (const void *)header);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(&sampler->tally, (const void *)header);
        break;
    case PERF_RECORD_FORK:
        tally_fork(&sampler->tally, (struct task_id){task->parent_pid, task->parent_tid},
                   (struct task_id){task->pid, task->tid}, record_time(header));
        break;
    case PERF_RECORD_COMM:
        take_name(&sampler->tally, (const void *)header);
        break;
    case PERF_RECORD_EXIT:
        tally_end_thread(&sampler->tally, task->pid);
        break;
    case PERF_RECORD_LOST:
        sampler->lost += ((const struct lost_record *)header)->count;
        break;
    case PERF_RECORD_THROTTLE:
        sampler->throttles++;
        break;
    default:
        break;
    }
}
