/* Where a reader finds what it needs in a journal of format 1 or 2. Killed runs leave journals, so
 * a change that fails here needs a new PROFILE_VERSION, and a reader for the old layout. What is
 * not listed, such as pacing, cursors and caches, is the running program's own, and may change. */
#include "runtime/inside/journal/catalog.h"
#include "runtime/inside/journal/format.h"
#include "runtime/inside/journal/kept_calls.h"
#include "runtime/inside/journal/trace_format.h"
#include "runtime/inside/journal/transaction_format.h"

#include <stddef.h>

#define AT(field, offset)                                                                          \
    _Static_assert(offsetof(struct TYPE, field) == (offset), #field " has moved");
#define SIZE(bytes) _Static_assert(sizeof(struct TYPE) == (bytes), "its arrays are stored");

/* clang-format off */
#define TYPE preamble
AT(magic, 0) AT(version, 8)
#undef TYPE
#define TYPE clock_reading
AT(ticks, 0) AT(ns, 8)
#undef TYPE
#define TYPE probe_costs
AT(ring_event, 0) AT(timed_call, 8) AT(counted_call, 12) AT(point, 16)
#undef TYPE
#define TYPE counter_spec
AT(name, 0) AT(config, 104) AT(config1, 112) AT(type, 120) AT(modes, 124) AT(refusal, 125)
AT(is_approximate, 126)
#undef TYPE
#define TYPE counter_list
AT(count, 0) AT(processor_kind, 4) AT(specs, 8)
#undef TYPE
#define TYPE counter_value
AT(count, 0) AT(enabled_ns, 8) AT(running_ns, 16) AT(source, 24) AT(reason, 25) AT(marks, 26)
#undef TYPE
#define TYPE recording_settings
AT(slowest, 0) AT(trace_mode, 4) AT(reports, 24) AT(counters, 32)
#undef TYPE
#define TYPE machine_load
AT(running_ns, 0) AT(waiting_ns, 8) AT(preemptions, 16) AT(processes, 24) AT(lone_processes, 28)
#undef TYPE
#define TYPE machine
AT(host, 0) AT(kernel, 72) AT(cpu, 144) AT(cpu_count, 200) AT(origin, 204) AT(started_at, 208)
AT(load, 216)
#undef TYPE
#define TYPE profile_header
AT(clock_source, 12) AT(costs, 16) AT(started, 40) AT(machine, 56) AT(settings, 304)
AT(processes, 2392) AT(used, 2400) AT(size, 2408) AT(lost_events, 2416) AT(faults, 2424)
AT(resizing, 2428) AT(sealed_size, 2432) AT(sealed_crc, 2440) AT(is_trace_cut, 2448)
AT(started_programs, 2452) AT(reset_at, 2456) AT(architecture, 2464) AT(programs_at_risk, 2480)
#undef TYPE
#define TYPE process_block
AT(next, 0) AT(catalogs, 8) AT(recorders, 16) AT(category_texts, 24) AT(latest, 32)
AT(started_ns, 48) AT(pid, 56) AT(parent_pid, 60) AT(state, 64) AT(unplanned_modules, 68)
AT(command, 72) AT(counters, 136) AT(has_counters, 648) AT(fate, 652)
#undef TYPE
#define TYPE catalog
AT(next, 0) AT(origin, 8) AT(size, 16) AT(name, 20) AT(path, 24) AT(build_id, 28)
AT(function_count, 32) AT(first_id, 36) AT(entry_count, 40) AT(note_count, 44) AT(entries, 48)
#undef TYPE
#define TYPE catalog_entry
SIZE(20) AT(address, 0) AT(name, 4) AT(reason, 8) AT(values, 12) AT(style, 16) AT(commit_fault, 17)
AT(named, 18) AT(is_summed, 19)
#undef TYPE
#define TYPE catalog_note
SIZE(16) AT(kind, 0) AT(text, 4) AT(nearest, 8) AT(distance, 12)
#undef TYPE
#define TYPE mapping
AT(next, 0) AT(catalog, 8) AT(base, 16) AT(size, 24)
#undef TYPE
#define TYPE counter_slot
SIZE(16) AT(counter, 0)
#undef TYPE
#define TYPE counter_bank
SIZE(49152) AT(calls_at_reset, 32768)
#undef TYPE
#define TYPE record
SIZE(16) AT(ticks, 0) AT(stack, 8) AT(site, 12)
#undef TYPE
#define TYPE recorder_block
AT(next, 0) AT(sequence, 8) AT(tid, 16) AT(threads, 20) AT(name, 24) AT(seen_at, 40) AT(trace, 48)
AT(point_chunks, 56) AT(extents, 64) AT(banks, 184) AT(counters, 2232) AT(probes_counts, 2744)
AT(open_threads, 2872) AT(fold, 2880) AT(ring, 3072)
#undef TYPE
#define TYPE fold_state
AT(bias, 0) AT(last, 8) AT(top, 16) AT(frames, 20) AT(heap_used, 28) AT(stats, 32) AT(nodes, 36)
AT(parked, 52) AT(parked_count, 56) AT(signal_stack, 60) AT(signal_stack_size, 64) AT(stacks, 76)
AT(is_off_cpu_unknown, 84) AT(join, 88) AT(cpu_samples, 104) AT(stub_samples, 112)
AT(cpu_sample_period, 120) AT(reset_at, 128)
#undef TYPE
#define TYPE octave
AT(counts, 0) AT(carry, 256)
#undef TYPE
#define TYPE function_stats
SIZE(576) AT(sum, 0) AT(sum_of_squares, 16) AT(min, 32) AT(max, 40) AT(function, 60) AT(named, 72)
AT(carried_calls, 76) AT(recursive_sum, 80) AT(extra_weight, 96) AT(recursive_calls, 104)
AT(pace.granted, 144) AT(outermost_paced, 160) AT(long_callees, 168) AT(overhead_inside, 176)
AT(flags, 184) AT(early_count, 188) AT(octaves, 192) AT(early, 408) AT(next, 536)
AT(open_ended_sum, 544) AT(unwound, 552) AT(unfinished, 560) AT(stray_returns, 568)
#undef TYPE
#define TYPE call_node
AT(function, 0) AT(parent, 12) AT(calls, 16) AT(self, 24) AT(next, 32) AT(sum, 48)
#undef TYPE
#define TYPE call_frame
SIZE(96) AT(start, 0) AT(stack, 8) AT(function, 12) AT(started_at, 16) AT(node, 32) AT(flags, 40)
AT(values, 44) AT(chain_length, 48) AT(weight, 52) AT(window, 56) AT(overhead, 72) AT(caller, 80)
#undef TYPE
#define TYPE parked_call
SIZE(112) AT(credited, 96) AT(parent_stack, 104) AT(parent_function, 108)
#undef TYPE
#define TYPE named_function
AT(off_cpu_ns, 0) AT(kept_count, 20) AT(counters, 24) AT(turns, 28) AT(kept, 32)
#undef TYPE
#define TYPE kept_call
SIZE(48) AT(duration, 0) AT(started_at, 8) AT(off_cpu_ns, 16) AT(tid, 24) AT(values, 28)
AT(stack, 32) AT(inside, 36) AT(inside_count, 40)
#undef TYPE
#define TYPE kept_inner_call
SIZE(32) AT(calls, 0) AT(time, 8) AT(node, 16) AT(parent, 20) AT(function, 24) AT(is_paced, 28)
#undef TYPE
#define TYPE kept_stack
AT(next, 0) AT(capacity, 4) AT(size, 8) AT(names_size, 12) AT(names, 16) AT(mappings, 24)
AT(stack_pointer, 32) AT(frame_pointer, 40) AT(bytes, 48)
#undef TYPE
#define TYPE call_values
AT(known, 4) AT(is_text, 5) AT(is_cut, 6) AT(has_counters, 7) AT(text_size, 8) AT(counters, 16)
AT(numbers, 144) AT(text, 208)
#undef TYPE
#define TYPE counter_turns
SIZE(72) AT(outermost, 32) AT(missed_calls, 64)
#undef TYPE
#define TYPE trace_chunk
AT(next, 0) AT(sequence, 8) AT(used, 16) AT(tid, 20) AT(bytes, 24)
#undef TYPE
#define TYPE point_record
SIZE(32) AT(ticks, 0) AT(key, 8) AT(by, 16) AT(stack, 24) AT(site, 28)
#undef TYPE
#define TYPE point_chunk
AT(next, 0) AT(queue, 8) AT(sequence, 16) AT(tid, 24) AT(records, 64)
#undef TYPE
#define TYPE category_text
SIZE(128) AT(hash, 0) AT(text, 8)
#undef TYPE
#define TYPE step
SIZE(24) AT(ticks, 0) AT(hidden, 8) AT(tid, 16) AT(point, 20) AT(is_on_same_thread, 21)
AT(missed_counters, 22)
#undef TYPE
#define TYPE open_transaction
AT(serial, 0) AT(key, 8) AT(category, 16) AT(route_hash, 24) AT(queue, 32) AT(hidden, 40)
AT(older, 52) AT(more_steps, 56) AT(counters, 60) AT(definition, 64) AT(category_kind, 65)
AT(has_key, 66) AT(is_cut, 67) AT(step_count, 68) AT(steps, 72)
#undef TYPE
#define TYPE transaction_record
AT(duration, 0) AT(key, 8) AT(has_key, 16) AT(is_filled, 20) AT(steps, 24)
#undef TYPE
#define TYPE segment_stats
SIZE(720) AT(counted, 576) AT(counters, 584) AT(missed, 712)
#undef TYPE
#define TYPE transaction_group
AT(category, 8) AT(count, 16) AT(never_ended, 24) AT(never_began, 32) AT(next, 56) AT(segments, 64)
AT(slowest, 68) AT(picks, 72) AT(slowest_count, 76) AT(pick_count, 80) AT(definition, 88)
AT(category_kind, 89) AT(is_cut, 90) AT(point_count, 91) AT(points, 92)
#undef TYPE
#define TYPE queue_state
AT(queue, 0) AT(hidden, 8) AT(tid, 16) AT(next, 20) AT(counters, 280) AT(remembered_count, 408)
AT(remembered, 416)
#undef TYPE
#define TYPE join_state
AT(serial, 0) AT(stray_points, 16) AT(evicted, 144) AT(early_returns, 272) AT(transactions, 400)
AT(queues, 420) AT(groups, 424)
#undef TYPE
    /* clang-format on */
