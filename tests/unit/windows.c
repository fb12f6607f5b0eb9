/* Plans the functions of window_shapes.S, which is built as a library of its own. */
#include "patcher/plan/plan.h"
#include "patcher/stubs/arena_file.h"
#include "tests/unit/unit.h"

static const struct {
    const char *name;
    /* A letter for each instruction: it stays (.), moves (M), or moves and leaves a short jump (S).
     */
    const char *moves;
    enum refusal refusal;
    enum refusal exit_refusal;
} shapes[] = {
    {"shape_plain", "M.MM", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_padded", "M.M", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_marked", ".MM", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_calling", "MM.M", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_long_tail_jump", "M..", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_near_padding", "SM", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_joined_exit", "M..MMM", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_long_run", "S.M..M", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_borrower", "SM", REFUSAL_NONE, REFUSAL_NONE},
    {"shape_tight_exit", "M..", REFUSAL_NONE, REFUSAL_NO_ROOM_AT_EXIT},
    {"shape_one_byte", ".", REFUSAL_NO_ROOM_AT_ENTRY, REFUSAL_NO_ROOM_AT_ENTRY},
    {"shape_overlapping", "....", REFUSAL_OVERLAPPING_CODE, REFUSAL_NONE},
    {"shape_undecodable", "...", REFUSAL_UNDECODABLE, REFUSAL_NONE},
};

static struct plan plan;
static selector_array selectors;

static void make_plan(const char *list, enum timing timing)
{
    selectors_parse(&selectors, list, &(string_array){0});
    plan = (struct plan){.selectors = &selectors, .timing = timing, .next_id = 1};
    plan_add_module(&plan, WINDOW_SHAPES, true);
    plan_make(&plan);
}

static const struct region *find(const char *name)
{
    ARRAY_EACH (region, plan.modules.items->regions)
        if (region->name && strcmp(region->name, name) == 0)
            return region;
    ck_abort_msg("there is no %s", name);
    abort();
}

static void assert_moves(const char *name, const char *expected)
{
    const struct region *function = find(name);
    char moves[16] = "";
    for (uint32_t i = 0; i < function->code_count; i++) {
        const uint16_t marks = function->code[i].marks;
        moves[i] = (char)(marks & MARK_HAS_SLOT ? 'S' : marks & MARK_MOVED ? 'M' : '.');
    }
    ck_assert_msg(strcmp(moves, expected) == 0, "%s: %s, expected %s", name, moves, expected);
}

START_TEST(a_function_gets_the_cheapest_tactic_that_fits_or_a_reason)
{
    make_plan(shapes[_i].name, TIMING_ALL);
    assert_moves(shapes[_i].name, shapes[_i].moves);
    ck_assert_int_eq(find(shapes[_i].name)->plan.refusal, shapes[_i].refusal);
    ck_assert_int_eq(find(shapes[_i].name)->plan.exit_refusal, shapes[_i].exit_refusal);
}

START_TEST(a_function_without_room_at_an_exit_is_still_counted)
{
    make_plan("shape_tight_exit", TIMING_ALL);
    ck_assert_int_eq(find("shape_tight_exit")->plan.style, STYLE_COUNT);
}

START_TEST(counting_moves_the_entry_alone)
{
    make_plan("shape_plain", TIMING_COUNT);
    assert_moves("shape_plain", "M...");
}

START_TEST(a_neighbour_lends_a_slot_without_being_probed)
{
    make_plan("shape_borrower", TIMING_ALL);
    assert_moves("shape_lender", "M..");
    ck_assert_int_eq(find("shape_lender")->plan.style, STYLE_NONE);
    ck_assert_uint_eq(plan.modules.items->slots.count, 1);
    ck_assert(region_holds(find("shape_lender"), plan.modules.items->slots.items->address));
}

START_TEST(a_tail_callee_gets_exit_probes_only)
{
    make_plan("shape_long_tail_jump", TIMING_ALL);
    assert_moves("shape_plain", "..MM");
    ck_assert_int_eq(find("shape_plain")->plan.style, STYLE_EXITS);
}

START_TEST(a_module_whose_stubs_are_too_large_is_refused)
{
    make_plan("shape_plain", TIMING_ALL);
    struct stubs stubs = {.probes.writer.bytes.count = ARENA_LIMIT / 2, .patches.count = 1};
    arena_file_check_size(&stubs, plan.modules.items);
    ck_assert_int_eq(find("shape_plain")->plan.style, STYLE_RING);
    stubs.probes.writer.bytes.count = ARENA_LIMIT;
    arena_file_check_size(&stubs, plan.modules.items);
    ck_assert_int_eq(find("shape_plain")->plan.style, STYLE_NONE);
    ck_assert_int_eq(find("shape_plain")->plan.refusal, REFUSAL_TOO_LARGE);
    ck_assert_uint_eq(stubs.patches.count, 0);
}

void windows_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_function_gets_the_cheapest_tactic_that_fits_or_a_reason, shapes);
    tcase_add_test(tests, a_function_without_room_at_an_exit_is_still_counted);
    tcase_add_test(tests, counting_moves_the_entry_alone);
    tcase_add_test(tests, a_neighbour_lends_a_slot_without_being_probed);
    tcase_add_test(tests, a_tail_callee_gets_exit_probes_only);
    tcase_add_test(tests, a_module_whose_stubs_are_too_large_is_refused);
}
