#include "runtime/harvest/stacks/unwinder.h"

#include "runtime/harvest/stacks/arch/arch.h"

#include <dwarf.h>
#include <libunwind.h>
#include <string.h>

enum {
    FRAME_LIMIT = 256
};

/* Exported for remote unwinders, though no installed header declares it. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

struct walk {
    const struct kept_stack *stack;
    struct module_finder modules;
    uint64_t return_address;
    bool has_run_out;
};

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int is_write,
                       void *context)
{
    (void)space;
    struct walk *walk = context;
    const uint64_t offset = address - walk->stack->stack_pointer;
    if (is_write)
        return -UNW_EINVAL;
    if (walk->stack->size >= sizeof *word && offset <= walk->stack->size - sizeof *word) {
        memcpy(word, walk->stack->bytes + offset, sizeof *word);
        return 0;
    }
    const struct placed_module *module = walk->modules.find(walk->modules.context, address);
    walk->has_run_out |= !module;
    return module && module->file &&
                   code_file_read(module->file, address - module->bias, word, sizeof *word)
               ? 0
               : -UNW_EINVAL;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word,
                         int is_write, void *context)
{
    (void)space;
    const struct walk *walk = context;
    if (number == UNW_REG_IP)
        *word = walk->return_address - 1;
    else if (!arch_kept_register(walk->stack, number, word))
        return -UNW_EBADREG;
    return is_write ? -UNW_EREADONLYREG : 0;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int needs_rules, void *context)
{
    const struct walk *walk = context;
    const struct placed_module *module = walk->modules.find(walk->modules.context, address);
    const uint64_t index = module && module->file ? code_file_unwind_index(module->file) : 0;
    struct {
        uint8_t version;
        uint8_t encodings[3];
        int32_t frames;
        uint32_t count;
    } header;
    /* Any other error than "no information", for which libunwind would guess. */
    if (!index || !code_file_read(module->file, index, &header, sizeof header) ||
        header.encodings[2] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_EINVAL;
    unw_dyn_info_t table = {.start_ip = module->base,
                            .end_ip = module->base + module->size,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = module->bias + index,
                                      .table_data = module->bias + index + sizeof header,
                                      .table_len = header.count}};
    const int result =
        UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, needs_rules, context);
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static void release_rules(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space;
    (void)info;
    (void)context;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind sets the type */
static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *context)
{
    (void)space;
    (void)address;
    (void)context;
    return -UNW_ENOINFO;
}

static bool step_out(unw_cursor_t *cursor, struct walk *walk, unwound_frame_array *frames)
{
    for (uint64_t address = walk->return_address - 1; frames->count < FRAME_LIMIT;) {
        const struct placed_module *module = walk->modules.find(walk->modules.context, address);
        if (!module)
            return false;
        unw_proc_info_t info = {0};
        const bool has_start = unw_get_proc_info(cursor, &info) == 0 && info.start_ip < address;
        ARRAY_PUSH(*frames, (struct unwound_frame){module, address - module->bias,
                                                   has_start ? info.start_ip - module->bias : 0});
        walk->has_run_out = false;
        const int result = unw_step(cursor);
        if (result <= 0 || unw_get_reg(cursor, UNW_REG_IP, &address) != 0)
            return result == 0 && !walk->has_run_out;
        address -= unw_is_signal_frame(cursor) <= 0;
    }
    return false;
}

bool unwinder_walk(const struct kept_stack *stack, struct module_finder modules,
                   unwound_frame_array *frames)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_rules,
                                 .get_dyn_info_list_addr = find_dynamic_list,
                                 .access_mem = read_memory,
                                 .access_reg = read_register};
    struct walk walk = {.stack = stack, .modules = modules};
    if (!arch_kept_return_address(stack, &walk.return_address))
        return false;
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    unw_cursor_t cursor;
    const bool is_whole =
        space && unw_init_remote(&cursor, space, &walk) == 0 && step_out(&cursor, &walk, frames);
    if (space)
        unw_destroy_addr_space(space);
    return is_whole;
}
