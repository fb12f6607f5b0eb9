#include "patcher/plan/points.h"

#include "patcher/arch/arch.h"
#include "patcher/elf/lines.h"
#include "patcher/elf/markers.h"
#include "patcher/plan/selection.h"

#include <inttypes.h>
#include <string.h>

struct search {
    struct module *module;
    struct point *point;
};

static void note_problem(struct point *point, uint32_t rank, char *problem)
{
    if (rank >= point->problem_rank) {
        free(problem);
        return;
    }
    free(point->problem);
    point->problem = problem;
    point->problem_rank = rank;
}

bool point_covers(const struct point *point, const struct module *module)
{
    /* The C library's debug information is large, and is read only if it is asked for. */
    return selector_covers(&point->selector, module) &&
           (point->kind != POINT_LINE || point->selector.module || !module->is_runtime);
}

static bool jumps_into(struct module *module, struct region *function, const struct region *part)
{
    if (!function || function->kind != REGION_FUNCTION || function->plan.refusal)
        return false;
    arch_decode_region(0, module, function);
    EACH_INSTRUCTION (jump, function)
        if (instruction_is_direct_jump(jump) && region_holds(part, jump->target))
            return true;
    return false;
}

/* A cold part is planned with the function that jumps to it, and most jump back there. */
static struct region *function_of(struct module *module, struct region *region)
{
    if (!region || region->kind != REGION_FRAGMENT || region->plan.refusal)
        return region && region->kind == REGION_FUNCTION ? region : NULL;
    arch_decode_region(0, module, region);
    EACH_INSTRUCTION (jump, region)
        if (instruction_is_direct_jump(jump) &&
            jumps_into(module, module_region_at(module, jump->target), region))
            return module_region_at(module, jump->target);
    ARRAY_EACH (function, module->regions)
        if (jumps_into(module, function, region))
            return function;
    return NULL;
}

static struct point_site *add_site(const struct search *search, uint32_t address)
{
    struct module *module = search->module;
    struct point *point = search->point;
    struct region *function = function_of(module, module_region_at(module, address));
    ARRAY_PUSH(module->point_sites, (struct point_site){address, NO_ADDRESS, function, point,
                                                        point->key, point->by, NULL, false});
    if (function) {
        function->selection.has_points = true;
        function->selection.has_return_point |= point->kind == POINT_RETURN;
        function->selection.has_entry_point |=
            point->kind == POINT_ENTRY || point->id & (POINT_RECALLS_KEY | POINT_RECALLS_BY);
    }
    if (function && point->kind == POINT_RETURN && !function->plan.refusal)
        function->plan.style = function->plan.style == STYLE_NONE    ? STYLE_EXITS
                               : function->plan.style == STYLE_COUNT ? STYLE_PACED
                                                                     : function->plan.style;
    return &module->point_sites.items[module->point_sites.count - 1];
}

static void add_function_site(struct region *function, void *context)
{
    const struct search *search = context;
    const struct point *point = search->point;
    /* A part that the compiler has split off is reached through the function itself. */
    if (function->name && strstr(function->name, ".part.") &&
        !strstr(point->selector.pattern, ".part."))
        return;
    const uint32_t offset = point->number < function->size ? point->number : 0;
    ARRAY_EACH (known, search->module->point_sites)
        if (known->point == point && known->function == function)
            return;
    struct point_site *site = add_site(search, function->start + offset);
    if (offset != point->number)
        site->refusal = "the offset is past the end of the function";
}

static void add_line_sites(const struct search *search, const struct lines *lines)
{
    struct point *point = search->point;
    struct line_search found = {.file = point->selector.pattern, .line = point->number};
    lines_find(lines, &found);
    ARRAY_EACH (start, found.starts)
        add_site(search, *start)->may_repeat = found.has_repeats;
    if (!found.starts.count && found.has_file)
        note_problem(
            point, MISS_NEAR,
            found.next_line
                ? xasprintf("that line has no code; the next that has is %" PRIu32, found.next_line)
                : xstrdup("that line has no code, and nor has any after it"));
    else if (!lines->dwarf && search->module->is_executable)
        note_problem(
            point, MISS_ABSENT - 1,
            xasprintf("%s has no debug information, and no library that has knows the file",
                      search->module->name));
    free(found.starts.items);
}

static const char *take_argument(const struct search *search, const struct marker *marker,
                                 struct value *value)
{
    if (!value->argument)
        return NULL;
    value->operand = (struct operand){0};
    const char *text = marker_argument(marker, value->argument, &value->operand.size);
    if (!text)
        return "the marker does not have that many arguments";
    return arch_parse_marker_operand(&search->module->binary, text, &value->operand)
               ? NULL
               : "the marker keeps that argument in a way that is not supported";
}

static void add_marker_sites(const struct search *search)
{
    marker_array markers = {0};
    markers_read(&search->module->binary, &markers);
    struct nearest nearest = {.wanted = search->point->selector.pattern};
    ARRAY_EACH (marker, markers) {
        char *name = concat(marker->provider, ":", marker->name, NULL);
        nearest_offer(&nearest, name);
        if (strcmp(name, nearest.wanted) == 0 && marker->address != NO_ADDRESS) {
            struct point_site *site = add_site(search, marker->address);
            site->semaphore = marker->semaphore;
            site->refusal = take_argument(search, marker, &site->key);
            site->refusal =
                site->refusal ? site->refusal : take_argument(search, marker, &site->by);
        }
        free(name);
    }
    if (nearest.best)
        note_problem(search->point, MISS_NEAR + nearest.distance,
                     xasprintf("there is no such marker; the nearest is 'sdt:%s'", nearest.best));
    free(nearest.best);
    free(markers.items);
}

/* Where one transaction ends and the next begins, the end goes first. */
static int compare_sites(const void *left_item, const void *right_item)
{
    const struct point_site *left = left_item;
    const struct point_site *right = right_item;
    return left->address != right->address ? COMPARE(left->address, right->address)
                                           : COMPARE(right->point, left->point);
}

void points_find(point_array *points, struct module *module)
{
    struct lines lines = {0};
    ARRAY_EACH (point, *points) {
        struct search search = {module, point};
        if (module->problem || !point_covers(point, module))
            continue;
        if (point->kind == POINT_LINE && !lines.binary)
            lines_open(&lines, &module->binary);
        if (point->kind == POINT_LINE)
            add_line_sites(&search, &lines);
        else if (point->kind == POINT_MARKER)
            add_marker_sites(&search);
        else
            selection_each(&point->selector, module, add_function_site, &search);
    }
    lines_close(&lines);
    ARRAY_SORT(module->point_sites, compare_sites);
}

static const char *plan_inner_site(struct module *module, struct point_site *site)
{
    struct region *region = module_region_at(module, site->address);
    if (region->owner != site->function || !region->trace.is_traced)
        return "it is in code whose function is not known";
    struct instruction *instruction = region_instruction_at(region, site->address);
    if (instruction->address != site->address)
        return "it is inside an instruction";
    if (instruction->kind == KIND_GUARD && instruction + 1 < region->code + region->code_count)
        site->address = (++instruction)->address;
    const char *obstacle = arch_inner_probe_obstacle(module, site->function);
    if (obstacle)
        return obstacle;
    if (!(instruction->marks & MARK_REACHED))
        return "no known path leads there";
    /* A marker is otherwise left for other tracers. */
    if (instruction->kind == KIND_FILLER)
        instruction->traits &= (uint16_t)~TRAIT_IMMOVABLE;
    return arch_make_room_at(module, region, instruction) ? NULL
                                                          : "there is no room for a jump there";
}

static bool has_tail_jump(struct region *function)
{
    EACH_PART (part, function)
        EACH_INSTRUCTION (instruction, part)
            if (instruction->marks & MARK_EXIT && instruction->kind != KIND_RETURN)
                return true;
    return false;
}

static bool points_from_result(const struct value *value)
{
    return value->is_result && (value->load_count || value->type == VALUE_STRING);
}

static const char *plan_site(struct module *module, struct point_site *site)
{
    struct region *function = site->function;
    if (!function)
        return "it is in code whose function is not known";
    if (function->plan.refusal)
        return refusal_text(function->plan.refusal);
    if (site->point->kind == POINT_ENTRY)
        return NULL;
    if (site->point->kind != POINT_RETURN)
        return plan_inner_site(module, site);
    if (function->plan.exit_refusal)
        return refusal_text(function->plan.exit_refusal);
    return (points_from_result(&site->key) || points_from_result(&site->by)) &&
                   has_tail_jump(function)
               ? "its function ends in a tail jump, after which retval cannot be followed"
               : NULL;
}

static bool is_refused(const struct module *module, const struct point *point)
{
    ARRAY_EACH (site, module->point_sites)
        if (site->point == point && site->refusal)
            return true;
    return false;
}

static bool is_repeat(const struct module *module, const struct point_site *site)
{
    const struct region *region = module_region_at(module, site->address);
    if (!site->may_repeat || !region || !region->code)
        return false;
    for (const struct instruction *at = region_instruction_at(region, site->address);
         at > region->code && !(at->marks & (MARK_TARGET | MARK_ROOT)) && at[-1].kind < KIND_BRANCH;
         at--) {
        uint32_t count = 0;
        for (const struct point_site *other = points_at(module, at[-1].address, &count); count--;
             other++)
            if (other->point == site->point)
                return true;
    }
    return false;
}

void points_plan(struct module *module)
{
    ARRAY_EACH (site, module->point_sites)
        site->may_repeat = is_repeat(module, site);
    ARRAY_EACH (site, module->point_sites) {
        if (site->may_repeat)
            continue;
        site->refusal = site->refusal ? site->refusal : plan_site(module, site);
        if (site->refusal)
            note_problem(site->point, MISS_REFUSED,
                         xasprintf("%s (0x%" PRIx64 " in %s)", site->refusal,
                                   module->binary.origin + site->address, module->name));
    }
    struct point_site *kept = xcalloc(module->point_sites.count + 1, sizeof *kept);
    uint32_t count = 0;
    ARRAY_EACH (site, module->point_sites) {
        if (site->may_repeat || is_refused(module, site->point))
            continue;
        site->point->site_count++;
        kept[count++] = *site;
    }
    free(module->point_sites.items);
    module->point_sites.items = kept;
    module->point_sites.count = module->point_sites.capacity = count;
    ARRAY_SORT(module->point_sites, compare_sites);
}

void points_explain(point_array *points, struct module *modules, uint32_t module_count)
{
    ARRAY_EACH (point, *points) {
        if (point->site_count || point->problem_rank == MISS_REFUSED)
            continue;
        if (point->kind == POINT_LINE || point->kind == POINT_MARKER) {
            note_problem(point, MISS_ABSENT,
                         xstrdup(point->kind == POINT_LINE
                                     ? "no module's debug information knows the file"
                                     : "no module has markers"));
            continue;
        }
        char *inlined = selection_describe_inlined(&point->selector, modules, module_count);
        const struct nearest nearest = selection_nearest(&point->selector, modules, module_count);
        if (inlined)
            note_problem(point, MISS_NEAR, inlined);
        if (nearest.best)
            note_problem(point, MISS_NEAR + 1 + nearest.distance,
                         xasprintf("it matched no function; the nearest is '%s'", nearest.best));
        note_problem(point, MISS_ABSENT, xstrdup("it matched no function"));
        free(nearest.best);
    }
}

const struct point_site *points_at(const struct module *module, uint32_t address, uint32_t *count)
{
    uint32_t first = 0;
    while (first < module->point_sites.count && module->point_sites.items[first].address < address)
        first++;
    for (*count = 0; first + *count < module->point_sites.count &&
                     module->point_sites.items[first + *count].address == address;)
        ++*count;
    return *count ? module->point_sites.items + first : NULL;
}
