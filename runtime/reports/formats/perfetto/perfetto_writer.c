#include "runtime/reports/formats/perfetto/perfetto_writer.h"

#include "runtime/model/profile.h"
#include "runtime/reports/formats/perfetto.pb-c.h"
#include "runtime/reports/formats/perfetto/stencil.h"
#include "runtime/reports/writing/numbering.h"

#include <math.h>

enum {
    /* Names are interned for a sequence of packets, so with one, each is written once. */
    SEQUENCE_ID = 1,
    DURATION_NAME_ID = 1,
    FLUSH_BYTES = 1 << 16,
    DURATION_LENGTHS = 4,
};

struct track {
    uint64_t uuid;                 /* 0 for the thread's own, which is the default */
    ARRAY_OF(uint64_t) open_until; /* the ends of its open slices, the outermost first */
};

/* For the calls of one function that have nothing but a start and a duration. */
struct begin_stencils {
    struct stencil by_length[DURATION_LENGTHS];
};

struct perfetto_writer {
    FILE *out;
    byte_array packed;
    struct numbering functions;
    ARRAY_OF(struct begin_stencils) begins; /* by a function's number, less one */
    struct stencil end;                     /* on a thread's own track */
    uint64_t thread_uuid;
    uint32_t extra_track_count;
    ARRAY_OF(struct track) tracks; /* of the current thread */
    ARRAY_OF(Perfetto__DebugAnnotation) annotations;
    ARRAY_OF(Perfetto__DebugAnnotation *) annotation_list;
};

/* protobuf-c's messages hold `char *`, though packing only reads them. */
static char *borrow(const char *text)
{
    return (char *)(uintptr_t)text;
}

static void flush_from(struct perfetto_writer *writer, uint32_t size)
{
    if (writer->packed.count < size)
        return;
    fwrite(writer->packed.items, 1, writer->packed.count, writer->out);
    writer->packed.count = 0;
}

/* Readers merge messages that follow one another, so each packet is a Trace of its own. */
static void write_packet(struct perfetto_writer *writer, Perfetto__TracePacket *packet)
{
    packet->trusted_packet_sequence_id = SEQUENCE_ID;
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    const uint32_t size = (uint32_t)perfetto__trace__get_packed_size(&trace);
    perfetto__trace__pack(&trace, ARRAY_EXTEND(writer->packed, size));
}

static void write_event(struct perfetto_writer *writer, uint64_t ns, Perfetto__TrackEvent *event,
                        Perfetto__InternedData *names)
{
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.time_case = PERFETTO__TRACE_PACKET__TIME_TIMESTAMP;
    packet.timestamp = ns;
    packet.track_event = event;
    packet.interned_data = names;
    write_packet(writer, &packet);
}

static void write_track(struct perfetto_writer *writer, Perfetto__TrackDescriptor *track)
{
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = track;
    write_packet(writer, &packet);
}

static uint64_t process_track(int32_t pid)
{
    return (uint64_t)pid << 32;
}

static uint64_t add_track(struct perfetto_writer *writer, uint64_t parent, const char *name)
{
    Perfetto__TrackDescriptor descriptor;
    perfetto__track_descriptor__init(&descriptor);
    descriptor.uuid = ++writer->extra_track_count;
    descriptor.parent_uuid = parent;
    descriptor.name = borrow(name);
    write_track(writer, &descriptor);
    return descriptor.uuid;
}

uint64_t perfetto_add_track(struct perfetto_writer *writer, int32_t pid, const char *name)
{
    return add_track(writer, process_track(pid), name);
}

void perfetto_end_slice(struct perfetto_writer *writer, uint64_t track, uint64_t ns)
{
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END;
    event.track_uuid = track;
    write_event(writer, ns, &event, NULL);
}

static void pack_end(void *writer, const uint64_t numbers[STENCIL_NUMBERS])
{
    perfetto_end_slice(writer, 0, numbers[0]);
}

/* Ends the slices that are over by `ns`. Returns when the innermost of the others ends. */
static uint64_t advance(struct perfetto_writer *writer, struct track *track, uint64_t ns)
{
    for (; track->open_until.count; track->open_until.count--) {
        const uint64_t end_ns = track->open_until.items[track->open_until.count - 1];
        if (end_ns > ns)
            return end_ns;
        if (track->uuid)
            perfetto_end_slice(writer, track->uuid, end_ns);
        else
            stencil_write(&writer->end, &writer->packed, (uint64_t[]){end_ns, 0}, pack_end, writer);
    }
    return UINT64_MAX;
}

static void end_thread(struct perfetto_writer *writer)
{
    ARRAY_EACH (track, writer->tracks) {
        advance(writer, track, UINT64_MAX);
        free(track->open_until.items);
    }
    writer->tracks.count = 0;
}

/* A track's slices must nest. The slowest calls of fibers do not, and so get further tracks. */
static struct track *track_for(struct perfetto_writer *writer, const struct traced_call *call)
{
    ARRAY_EACH (track, writer->tracks)
        if (call->end_ns <= advance(writer, track, call->start_ns))
            return track;
    struct track *added = ARRAY_EXTEND(writer->tracks, 1);
    *added = (struct track){.uuid = add_track(writer, writer->thread_uuid, "overlapping calls")};
    return added;
}

struct perfetto_writer *perfetto_open(FILE *out)
{
    struct perfetto_writer *writer = xcalloc(1, sizeof *writer);
    writer->out = out;
    Perfetto__InternedName name;
    perfetto__interned_name__init(&name);
    name.iid = DURATION_NAME_ID;
    name.name = borrow("ns_without_probes");
    Perfetto__InternedData names = PERFETTO__INTERNED_DATA__INIT;
    names.n_debug_annotation_names = 1;
    names.debug_annotation_names = &(Perfetto__InternedName *){&name};
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.sequence_flags = PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_INCREMENTAL_STATE_CLEARED;
    packet.interned_data = &names;
    write_packet(writer, &packet);
    return writer;
}

void perfetto_begin_thread(struct perfetto_writer *writer, const struct traced_thread *thread)
{
    end_thread(writer);

    Perfetto__ProcessDescriptor process;
    perfetto__process_descriptor__init(&process);
    process.pid = thread->pid;
    process.process_name = borrow(thread->command);
    Perfetto__TrackDescriptor track;
    perfetto__track_descriptor__init(&track);
    track.uuid = process_track(thread->pid);
    track.process = &process;
    write_track(writer, &track);

    Perfetto__ThreadDescriptor descriptor;
    perfetto__thread_descriptor__init(&descriptor);
    descriptor.pid = thread->pid;
    descriptor.tid = thread->tid;
    descriptor.thread_name = borrow(thread->name);
    track.uuid |= (uint32_t)thread->tid;
    track.process = NULL;
    track.thread = &descriptor;
    write_track(writer, &track);
    writer->thread_uuid = track.uuid;
    ARRAY_PUSH(writer->tracks, (struct track){0});

    Perfetto__TrackEventDefaults event_defaults = PERFETTO__TRACK_EVENT_DEFAULTS__INIT;
    event_defaults.track_uuid = track.uuid;
    Perfetto__TracePacketDefaults defaults = PERFETTO__TRACE_PACKET_DEFAULTS__INIT;
    defaults.track_event_defaults = &event_defaults;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.trace_packet_defaults = &defaults;
    write_packet(writer, &packet);
}

/* With `text`, or else with `number`. */
static Perfetto__DebugAnnotation *annotate(struct perfetto_writer *writer, const char *name,
                                           const char *text, int64_t number)
{
    Perfetto__DebugAnnotation *annotation = ARRAY_EXTEND(writer->annotations, 1);
    perfetto__debug_annotation__init(annotation);
    annotation->name = borrow(name);
    if (text) {
        annotation->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_STRING_VALUE;
        annotation->string_value = borrow(text);
    } else {
        annotation->value_case = PERFETTO__DEBUG_ANNOTATION__VALUE_INT_VALUE;
        annotation->int_value = number;
    }
    return annotation;
}

static void annotate_call(struct perfetto_writer *writer, const struct traced_call *call,
                          Perfetto__TrackEvent *event)
{
    writer->annotations.count = 0;
    if (!isnan(call->ns))
        annotate(writer, NULL, NULL, llround(call->ns))->name_iid = DURATION_NAME_ID;
    if (call->end != TRACED_RETURNED)
        annotate(writer, "end", call->end == TRACED_UNWOUND ? "unwound" : "unfinished", 0);
    for (uint32_t i = 0; i < call->value_count; i++) {
        const struct call_value *value = &call->values[i];
        if (value->is_known)
            annotate(writer, value->name, value->text, value->number);
    }
    writer->annotation_list.count = 0;
    ARRAY_EACH (annotation, writer->annotations)
        ARRAY_PUSH(writer->annotation_list, annotation);
    event->n_debug_annotations = writer->annotation_list.count;
    event->debug_annotations = writer->annotation_list.items;
}

struct beginning {
    struct perfetto_writer *writer;
    const struct traced_call *call;
    uint64_t track;
    uint32_t function;
    bool is_new_function;
};

static void write_beginning(const struct beginning *beginning)
{
    struct perfetto_writer *writer = beginning->writer;
    const struct traced_call *call = beginning->call;
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN;
    event.track_uuid = beginning->track;
    event.name_iid = beginning->function;
    annotate_call(writer, call, &event);

    Perfetto__InternedName name;
    perfetto__interned_name__init(&name);
    name.iid = event.name_iid;
    name.name = call->function->name;
    Perfetto__InternedData names = PERFETTO__INTERNED_DATA__INIT;
    names.n_event_names = 1;
    names.event_names = &(Perfetto__InternedName *){&name};
    write_event(writer, call->start_ns, &event, beginning->is_new_function ? &names : NULL);
}

static void pack_beginning(void *context, const uint64_t numbers[STENCIL_NUMBERS])
{
    struct beginning beginning = *(const struct beginning *)context;
    beginning.call = &(struct traced_call){
        .function = beginning.call->function, .start_ns = numbers[0], .ns = (double)numbers[1]};
    write_beginning(&beginning);
}

void perfetto_write_call(struct perfetto_writer *writer, const struct traced_call *call)
{
    flush_from(writer, FLUSH_BYTES);
    struct track *track = track_for(writer, call);
    ARRAY_PUSH(track->open_until, call->end_ns);
    const uint32_t function = numbering_of(&writer->functions, call->function);
    struct beginning beginning = {writer, call, track->uuid, function,
                                  function > writer->begins.count};
    if (beginning.is_new_function)
        ARRAY_PUSH(writer->begins, (struct begin_stencils){0});
    if (beginning.is_new_function || track->uuid || call->value_count ||
        call->end != TRACED_RETURNED || !(call->ns >= 0 && call->ns < 1e15)) {
        write_beginning(&beginning);
        return;
    }
    const uint64_t numbers[] = {call->start_ns, (uint64_t)llround(call->ns)};
    stencil_write(&writer->begins.items[function - 1]
                       .by_length[stencil_length(numbers[1]) % DURATION_LENGTHS],
                  &writer->packed, numbers, pack_beginning, &beginning);
}

void perfetto_begin_slice(struct perfetto_writer *writer, uint64_t track, const char *name,
                          const struct traced_call *call)
{
    flush_from(writer, FLUSH_BYTES);
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN;
    event.track_uuid = track;
    event.name_field_case = PERFETTO__TRACK_EVENT__NAME_FIELD_NAME;
    event.name = borrow(name);
    annotate_call(writer, call, &event);
    write_event(writer, call->start_ns, &event, NULL);
}

void perfetto_write_instant(struct perfetto_writer *writer, const char *name, uint64_t ns,
                            uint64_t flow, bool ends_flow)
{
    flush_from(writer, FLUSH_BYTES);
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT;
    event.name_field_case = PERFETTO__TRACK_EVENT__NAME_FIELD_NAME;
    event.name = borrow(name);
    event.flow_ids = event.terminating_flow_ids = &flow;
    event.n_flow_ids = !ends_flow;
    event.n_terminating_flow_ids = ends_flow;
    write_event(writer, ns, &event, NULL);
}

void perfetto_close(struct perfetto_writer *writer)
{
    end_thread(writer);
    flush_from(writer, 0);
    numbering_free(&writer->functions);
    free(writer->packed.items);
    free(writer->begins.items);
    free(writer->tracks.items);
    free(writer->annotations.items);
    free(writer->annotation_list.items);
    free(writer);
}
