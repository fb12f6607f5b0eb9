#include "runtime/inside/record/peek.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/uio.h>

enum {
    /* The kernel keeps other mappings further than this from the first stack. */
    FIRST_STACK_BYTES = 1024 * 1024,
    LEAST_STACK_COPY = 1024,
    LARGEST_STACK_COPY = 64 * 1024,
    STACK_BYTES_PER_THREAD = 16 * 1024 * 1024,
};

static uintptr_t first_stack_top;
static bool is_prepared;
static bool is_forbidden;

void peek_begin(uintptr_t stack_top)
{
    first_stack_top = stack_top;
}

size_t peek_bytes(void *to, uintptr_t from, size_t size)
{
    if (store_is_sandboxed())
        return 0;
    peek_prepare();
    arch_order_loads(); /* of is_prepared, and then of this */
    if (is_forbidden)
        return 0;
    const struct iovec local = {to, size};
    const struct iovec remote = {(void *)from, size};
    const struct lane *lane = lane_current();
    const int64_t got = SYSTEM_CALL(SYS_process_vm_readv, lane ? lane->owner : system_thread_id(),
                                    &local, 1, &remote, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

uint64_t peek_word(uintptr_t address)
{
    uint64_t word = 0;
    return peek_bytes(&word, address, sizeof word) == sizeof word ? word : VALUE_UNREADABLE;
}

/* In a forked copy. */
static void try_peeking(void *unused)
{
    is_forbidden = false;
    peek_word((uintptr_t)&unused);
}

static int64_t check_errand(void *unused)
{
    return system_survives(try_peeking, unused) ? 0 : -EPERM;
}

void peek_prepare(void)
{
    if (is_prepared || is_forbidden)
        return;
    is_forbidden = true; /* for the other threads, until it is known */
    __atomic_store_n(&is_prepared, true, __ATOMIC_RELEASE);
    is_forbidden =
        SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) > 0 && system_errand(check_errand, NULL) != 0;
}

void peek_forbid(void)
{
    is_forbidden = true;
}

uint64_t peek_stack_word(uintptr_t known, uintptr_t address)
{
    const bool is_in_first_stack =
        first_stack_top - known < FIRST_STACK_BYTES && address < first_stack_top;
    if (address % sizeof(uint64_t))
        return VALUE_UNREADABLE;
    if (is_in_first_stack || known / PAGE_BYTES == address / PAGE_BYTES)
        return *(const uint64_t *)address;
    return peek_word(address);
}

void peek_text(struct fold *fold, uint32_t stack, uint32_t value, uintptr_t address)
{
    struct call_values *values = call_values_of_top(fold, stack);
    if (!values || values->text_size + 1 >= VALUE_TEXT_BYTES)
        return;
    char *text = values->text + values->text_size;
    const size_t room = VALUE_TEXT_BYTES - values->text_size - 1;
    const size_t got =
        peek_bytes(text, address, room < LONGEST_VALUE_TEXT ? room : LONGEST_VALUE_TEXT);
    if (!got)
        return;
    size_t length = 0;
    while (length < got && text[length])
        length++;
    text[length] = '\0';
    const uint8_t bit = (uint8_t)(1U << value % VALUE_LIMIT);
    values->numbers[value % VALUE_LIMIT] = (int64_t)values->text_size;
    values->text_size += length + 1;
    values->is_cut |= length == got ? bit : 0;
    values->is_text |= bit;
    values->known |= bit;
}

/* A C library puts a thread's control block above its stack. A fiber's top is not known. */
static uint32_t stack_size_from(uintptr_t stack_pointer)
{
    const uintptr_t in_first = first_stack_top - stack_pointer;
    const uintptr_t in_thread = (uintptr_t)__builtin_thread_pointer() - stack_pointer;
    const uintptr_t size = in_first < in_thread ? in_first : in_thread;
    return size < LARGEST_STACK_COPY ? (uint32_t)size : LARGEST_STACK_COPY;
}

static heap_ref add_stack(struct fold *fold, uint32_t size)
{
    struct fold_state *state = fold->state;
    uint32_t capacity = LEAST_STACK_COPY;
    while (capacity < size)
        capacity *= 2;
    const heap_ref ref = state->stack_bytes < STACK_BYTES_PER_THREAD
                             ? fold_allocate(fold, (uint32_t)sizeof(struct kept_stack) + capacity)
                             : 0;
    if (ref) {
        *FOLD_AT(fold, kept_stack, ref) =
            (struct kept_stack){.next = state->stacks, .capacity = capacity};
        signal_fence();
        state->stacks = ref;
        state->stack_bytes += capacity;
    }
    return ref;
}

heap_ref peek_stack(struct fold *fold, heap_ref old)
{
    if (old) {
        FOLD_AT(fold, kept_stack, old)->size = 0;
        FOLD_AT(fold, kept_stack, old)->names = 0; /* a reader may have taken it for ended */
    }
    if (!fold->live)
        return old;
    const uint32_t size = stack_size_from(fold->live->stack_pointer);
    const heap_ref added =
        old && FOLD_AT(fold, kept_stack, old)->capacity >= size ? 0 : add_stack(fold, size);
    const heap_ref ref = added ? added : old;
    if (!ref)
        return 0;
    struct kept_stack *stack = FOLD_AT(fold, kept_stack, ref);
    stack->mappings = process_latest_mapping();
    stack->stack_pointer = fold->live->stack_pointer;
    stack->frame_pointer = fold->live->frame_pointer;
    stack->size = (uint32_t)peek_bytes(stack->bytes, stack->stack_pointer,
                                       size < stack->capacity ? size : stack->capacity);
    return ref;
}
