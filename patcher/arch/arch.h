/* All that planning and emitting ask of a processor.
 *
 * An architecture is a folder here that defines these and `elf_machine`, and one in live/arch for
 * the part that enters the program. It may use the model of code and the writer, and knows nothing
 * of selectors, points or images. */
#ifndef PATCHER_ARCH_ARCH_H
#define PATCHER_ARCH_ARCH_H

#include "patcher/code/module.h"
#include "patcher/elf/machine.h"
#include "patcher/writer/probe.h"
#include "patcher/writer/value.h"

/* Decoding */

instruction_decoder arch_decode;
/* Decodes a region from end to end, unless that is done already, and checks its gap. */
void arch_decode_region(uint32_t worker, const struct module *module, struct region *region);

/* Naming values */

struct arch_registers {
    const uint8_t *arguments; /* those that hold integers and pointers, in order; at most 9 */
    uint8_t argument_count;
    uint8_t result;
    const char *examples; /* of names, for a message */
};

extern const struct arch_registers arch_registers;

/* Reads a register's name of any width. Returns its number, or -1 without moving. */
int arch_parse_register(const char **text, uint32_t *bytes);
/* Reads a marker's argument into an operand that is zero but for its size. */
bool arch_parse_marker_operand(const struct binary *binary, const char *text,
                               struct operand *operand);

/* Tracing */

/* How far a jump of TRAIT_SHORT can lead. */
extern const uint32_t arch_short_jump_reach;

/* Decodes each region that could refer to traced code, and pins what code outside all regions could
 * refer to. It need not find short jumps out of regions: those within reach are decoded already. */
void arch_find_references(struct module *module);

/* Adds where the function's jump tables lead, decodes those regions, and sets its has_table. It
 * may find too many targets, and never too few. */
void arch_read_tables(struct module *module, struct region *function, address_array *targets);
/* Whether an indirect jump goes to an address that was just added up, as from an offset table. */
bool arch_is_computed_jump(const struct region *region, const struct instruction *jump);
/* Whether an indirect jump reads a table of addresses within its own function. */
bool arch_is_address_table_jump(const struct module *module, const struct region *function,
                                const struct instruction *jump);

/* Whether a jump to this address, past the instruction's first byte, runs the same instruction. */
bool arch_may_enter_within(const struct module *module, const struct instruction *instruction,
                           uint32_t address);
/* Whether the address that `taker` takes is at once tested for being lower or higher than another.
 */
bool arch_is_compared_for_order(const struct module *module, const struct region *region,
                                const struct instruction *taker);

/* How a linkage stub begins: with a jump through a slot, after at most a few words for the
 * resolver. */
struct linkage_head {
    uint32_t slot; /* NO_ADDRESS if the code is something else */
    uint32_t end;
    bool pushes; /* for the resolver, so that it is no plain jump */
};

struct linkage_head arch_read_linkage_head(struct module *module, uint32_t address);
/* Whether this is only what a compiler may put after a function's last jump. */
bool arch_is_linkage_padding(const struct module *module, uint32_t start, uint32_t end);

/* Planning: these mark instructions as moved, and may add slots to the module. */

/* Makes room at a function's entry and at each jump back to it, at its exits, or both. A direct
 * jump that can be retargeted may stay. On a refusal, every mark is as it was. */
enum refusal arch_make_room(struct module *module, struct region *function, bool at_entry,
                            bool at_exits);
/* Moves one more instruction of a function that is already planned. */
bool arch_make_room_at(struct module *module, struct region *region, struct instruction *site);
/* May move more of a hot function, so that short paths through it stay in the stub. */
void arch_join_stubs(struct region *function);
/* Why the function can have no probe but at its entry and exits, or NULL. */
const char *arch_inner_probe_obstacle(const struct module *module, const struct region *function);

/* How many words lie between the stack pointer at its entry and at that of a function that it
 * calls. It need be right only for most calls of compiled code. 0 if it is not known. */
uint16_t arch_frame_words(const struct module *module, const struct region *function);

/* Emitting probes. Each preserves every register, and whatever else its `struct probe` asks for. */

void arch_begin_probes(struct probe_writer *probes, int32_t tls_offset);
/* Writes the rarely taken parts of all probes, away from the hot ones. */
void arch_end_probes(struct probe_writer *probes);
/* At most this much is left for arch_end_probes(). */
uint64_t arch_pending_probe_bytes(const struct probe_writer *probes);

void arch_put_probe(struct probe_writer *probes, struct probe probe);
/* The form is FORM_DIRECT or FORM_WATCH. */
void arch_put_indirect_probe(struct probe_writer *probes, struct probe probe,
                             const struct jump_target *target);
void arch_put_hook(struct probe_writer *probes, uint32_t hook);
/* Records those of the values that are known at an entry, or else those known at a return. */
void arch_put_values(struct probe_writer *probes, struct probe probe,
                     const struct value_list *values);
/* The site has the point, and the form is FORM_RING or FORM_DIRECT. A value may be NULL. */
void arch_put_point(struct probe_writer *probes, struct probe probe, const struct value *key,
                    const struct value *by);

/* Emitting the program's own instructions */

/* Any but a direct jump. A call returns to where it always did. */
void arch_put_moved(struct writer *writer, const struct instruction *instruction,
                    const uint8_t *bytes);
void arch_put_return(struct writer *writer);
/* These two return a site to bind. The jump is taken when `branch` would be, or always for NULL. */
uint32_t arch_put_jump(struct writer *writer, const struct instruction *branch);
uint32_t arch_put_jump_unless(struct writer *writer, const struct instruction *branch);
void arch_bind(struct writer *writer, uint32_t site, uint32_t target);
void arch_bind_to_module(struct writer *writer, uint32_t site, uint32_t address);

/* Patches. Their groups are left to the caller. */

/* The length of a PATCH_JUMP, and so of a slot. */
extern const uint32_t arch_jump_bytes;

/* Gives the patch that leads from a moved instruction to what is written next. Fails if control
 * cannot arrive at its old address, or is to go by a slot. */
bool arch_open_door(struct writer *writer, const struct module *module, const struct region *region,
                    struct instruction *door, struct patch *patch);
/* Gives the patch that leads to a door's slot. Fails if later moves have made the slot needless. */
bool arch_open_door_to_slot(const struct module *module, const struct region *region,
                            struct instruction *door, uint32_t slot, struct patch *patch);
/* For a direct jump that stays, and is neither short nor immovable. */
struct patch arch_retarget(const struct instruction *jump, uint32_t stub);
/* Whether the kind, length and distance of a patch to code are ones that the live side can write.
 */
bool arch_can_write_patch(const struct patch *patch);

#endif
