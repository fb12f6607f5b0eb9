#include "runtime/inside/record/points.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <string.h>

enum {
    LONGEST_KEY_TEXT = 256,
    CATEGORY_PROBES = 64,
};

static void add(struct lane *lane, const struct point_record *record)
{
    for (uint32_t i = 0; i < lane->fold.counter_count; i++)
        point_queue_add(
            lane, &(struct point_record){.ticks = record->ticks,
                                         .key = counter_value_stamp(&lane->fold.counters[i]),
                                         .by = lane->fold.whole_since[i],
                                         .site = site_make(NOTICE_COUNTER + i, EVENT_NOTICE)});
    if (!point_queue_add(lane, record))
        store_count_lost(1);
}

void points_add_pause(struct lane *lane, uint64_t ticks)
{
    const uint64_t now = clock_ticks(store_header()->clock_source);
    const uint64_t pause = ((now - ticks) << TIME_UNIT_SHIFT) + store_header()->costs.direct_event;
    point_queue_add(lane, &(struct point_record){.ticks = now,
                                                 .key = pause,
                                                 .site = site_make(NOTICE_PAUSE, EVENT_NOTICE)});
}

static struct category_text *category_texts(struct process *process)
{
    struct category_text *texts = __atomic_load_n(&process->category_texts, __ATOMIC_ACQUIRE);
    uint64_t offset = 0;
    struct category_text *added = texts || store_has_failed()
                                      ? NULL
                                      : store_block(CATEGORY_TEXT_SLOTS * sizeof *texts, &offset);
    if (!added || !__atomic_compare_exchange_n(&process->category_texts, &texts, added, false,
                                               __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
        return texts;
    process->block->category_texts = offset;
    return added;
}

static void keep_text(struct process *process, uint64_t hash, const char *text, size_t length)
{
    struct category_text *texts = category_texts(process);
    for (uint32_t step = 0; texts && step < CATEGORY_PROBES; step++) {
        struct category_text *slot = &texts[((hash >> 32) + step) % CATEGORY_TEXT_SLOTS];
        uint64_t seen = __atomic_load_n(&slot->hash, __ATOMIC_RELAXED);
        if (!seen && __atomic_compare_exchange_n(&slot->hash, &seen, hash, false, __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED))
            memcpy(slot->text, text, length);
        if (!seen || seen == hash)
            return;
    }
}

static uint64_t hash_text(struct process *process, uintptr_t address, bool is_category)
{
    char text[LONGEST_KEY_TEXT];
    const size_t size =
        peek_bytes(text, address, is_category ? CATEGORY_TEXT_BYTES - 1 : sizeof text);
    if (!size)
        return VALUE_UNREADABLE;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    size_t length = 0;
    for (; length < size && text[length]; length++)
        hash = (hash ^ (uint8_t)text[length]) * UINT64_C(0x9e3779b97f4a7c15);
    hash |= 1;
    if (is_category)
        keep_text(process, hash, text, length);
    return hash;
}

static void forget_below(struct awaited_points *awaited, uint32_t stack)
{
    while (awaited->count && (int32_t)(awaited->points[awaited->count - 1].stack - stack) < 0)
        awaited->count--;
}

static void await_return(struct lane *lane, const struct point_record *record)
{
    struct awaited_points *awaited = &lane->awaited;
    forget_below(awaited, record->stack);
    uint32_t index = 0;
    while (index < awaited->count && (awaited->points[index].stack != record->stack ||
                                      awaited->points[index].site != record->site))
        index++;
    if (index == AWAITED_LIMIT) {
        store_count_lost(1);
        return;
    }
    awaited->points[index] = *record;
    signal_fence();
    awaited->count = index < awaited->count ? awaited->count : index + 1;
    lane_expire_deadline(lane, record->stack);
}

void points_enter(struct lane *lane, struct stub_call *call, uint32_t site, uint32_t stack,
                  uint64_t ticks)
{
    const struct point_record record = {ticks, stub_call_key(call), stub_call_category(call), stack,
                                        site};
    if (site_kind(site) == EVENT_AWAIT)
        await_return(lane, &record);
    else if (site_kind(site) != EVENT_PEEK)
        add(lane, &record);
    else if (site_function(site) == PEEK_WORD)
        call->operand = peek_word(call->operand);
    else
        call->operand =
            hash_text(lane->process, call->operand, site_function(site) == PEEK_CATEGORY);
}

/* The result's place in an awaited point says how many of its high bits mean nothing. */
static uint64_t widen(const uint64_t *result, uint64_t spare_bits)
{
    return result ? (uint64_t)((int64_t)(*result << spare_bits % 64) >> spare_bits % 64)
                  : VALUE_UNREADABLE;
}

void points_leave(struct lane *lane, uint32_t stack, uint64_t ticks, const uint64_t *result)
{
    struct awaited_points *awaited = &lane->awaited;
    forget_below(awaited, stack);
    uint32_t first = awaited->count;
    while (first && awaited->points[first - 1].stack == stack)
        first--;
    for (uint32_t i = first; i < awaited->count; i++) {
        struct point_record record = awaited->points[i];
        const uint32_t point = site_function(record.site);
        if (point & POINT_KEY_IS_RESULT)
            record.key = widen(result, record.key);
        if (point & POINT_BY_IS_RESULT)
            record.by = widen(result, record.by);
        record.ticks = ticks;
        record.site = site_make(point | (result ? 0 : POINT_IS_EARLY), EVENT_POINT);
        add(lane, &record);
    }
    awaited->count = first;
}

uint32_t points_watch(const struct lane *lane, uint32_t watch)
{
    const struct awaited_points *awaited = &lane->awaited;
    const uint32_t stack = awaited->count ? awaited->points[awaited->count - 1].stack : watch;
    return (int32_t)(stack - watch) < 0 ? stack : watch;
}
