#include "stream.h"

#include "actions.h"
#include "buffers.h"
#include "peer_ops.h"

#include <inttypes.h>

/* After a refusal. It doubles, since a stack may refuse for as long as it takes to connect. */
#define FIRST_RETRY (100 * MICROSECOND)
#define SLOWEST_RETRY (50 * MILLISECOND)

enum {
    DEFAULT_COUNT = 100,
    DEFAULT_DEPTH = 32,
    REAL_TIME_BURST = 8,
    DEFAULT_STREAM_SIZE = 256,
    MAX_REGION = 16 << 20,
};

/* Each pending WR has a slot, and for RDMA that slot's part of a region. */
struct slot {
    uint64_t id; /* 0 while it is free */
    struct stream *stream;
    enum stream_op op;
    uint64_t size;
    uint64_t offset;
    uint64_t target_starts;
    bool tainted; /* a WRITE that failed may still land here */
    /* The latest WRITE that succeeded, in a stateless stream. The id is 0 if there is none. */
    uint64_t written_id;
    uint64_t written_size;
};

struct stream {
    struct host *from;
    struct host *to;
    enum stream_op op;
    struct record *qp; /* NULL for the first */
    uint64_t dest_qp;  /* SRDLAB_NONE for the first QP of `to` */
    uint64_t left;
    uint64_t size;
    uint64_t max_size;
    uint64_t every;
    uint64_t next_at;
    uint64_t retry_after;
    bool is_stateless;
    bool is_scheduled;
    struct record *write_region;
    struct record *read_region;
    uint64_t depth;
    struct slot *slots;
    GQueue free_slots;
};

struct streams {
    GPtrArray *all;
    GHashTable *pending; /* slots by id */
    struct buffers *buffers;
};

static void free_stream(void *pointer)
{
    struct stream *stream = pointer;

    record_unref(stream->qp);
    record_unref(stream->write_region);
    record_unref(stream->read_region);
    g_queue_clear(&stream->free_slots);
    g_free(stream->slots);
    g_free(stream);
}

struct streams *streams_new(void)
{
    struct streams *streams = g_new0(struct streams, 1);

    streams->all = g_ptr_array_new_with_free_func(free_stream);
    streams->pending = g_hash_table_new(g_int64_hash, g_int64_equal);
    streams->buffers = buffers_new();
    return streams;
}

void streams_free(struct streams *streams)
{
    g_hash_table_unref(streams->pending);
    g_ptr_array_unref(streams->all);
    buffers_free(streams->buffers);
    g_free(streams);
}

static struct srdlab_request request_for(struct script *script, const struct slot *slot)
{
    const struct stream *stream = slot->stream;
    const struct record *region =
        slot->op == STREAM_READ ? stream->read_region : stream->write_region;
    struct srdlab_request request = protocol_blank_request(SRDLAB_WRITE);

    if (slot->op == STREAM_SEND || slot->op == STREAM_READ)
        request.op = slot->op == STREAM_SEND ? SRDLAB_SEND : SRDLAB_READ;
    request.id = slot->id;
    request.qp = stream->qp ? stream->qp->handle : 0;
    script->peer_ops->address(script, stream->from, stream->to, stream->qp,
                              (struct ah_choice){.is_stateless = stream->is_stateless}, &request);
    request.dest_qp = stream->to->iut ? stream->to->first_qp : PEER_QP;
    if (stream->dest_qp != SRDLAB_NONE)
        request.dest_qp = stream->dest_qp;
    request.qkey = DEFAULT_QKEY;
    request.length = slot->op == STREAM_READ ? slot->size : 0;
    if (slot->op == STREAM_WRITE_IMMEDIATE)
        request.immediate = (uint32_t)slot->id;
    if (slot->op != STREAM_SEND) {
        request.remote_address =
            region ? record_get(region, F_ADDRESS) + slot->offset : PEER_ADDRESS(slot->id);
        request.rkey = region ? record_get(region, F_RKEY) : PEER_RKEY;
    }
    return request;
}

static void release(struct script *script, struct slot *slot)
{
    g_hash_table_remove(script->streams->pending, slot);
    slot->id = 0;
    g_queue_push_tail(&slot->stream->free_slots, slot);
}

static bool both_can(const struct stream *stream, enum stream_op op)
{
    uint64_t needs = stream_op_needs(op);

    return (iut_identity(stream->from->iut)->capabilities & needs) == needs &&
           (!stream->to->iut || (iut_identity(stream->to->iut)->capabilities & needs) == needs);
}

static enum stream_op choose_op(struct testbed *testbed, const struct stream *stream)
{
    enum stream_op op =
        stream->op == STREAM_MIX ? prng_next(&testbed->prng) % STREAM_MIX : stream->op;

    if (stream->is_stateless && stream->op == STREAM_MIX)
        op = op % 2 ? STREAM_READ : STREAM_WRITE;
    return both_can(stream, op) ? op : STREAM_SEND;
}

/* False if the IUT did not take it. */
static bool post_one(struct script *script, struct stream *stream)
{
    struct testbed *testbed = script->testbed;
    struct slot *slot = g_queue_pop_head(&stream->free_slots);
    struct srdlab_reply reply;

    slot->id = ++testbed->last_handle;
    slot->op = choose_op(testbed, stream);
    slot->size = stream->size + prng_next(&testbed->prng) % (stream->max_size - stream->size + 1);
    slot->target_starts = stream->to->starts;
    if (stream->op == STREAM_MIX && slot->op == STREAM_SEND)
        slot->size = MIN(slot->size, testbed_max_send(testbed, stream->to));
    struct srdlab_request request = request_for(script, slot);
    g_autoptr(GBytes) data = pattern_new(slot->id, slot->op == STREAM_READ ? 0 : slot->size);

    request.data = bytes_view(data);
    g_hash_table_add(script->streams->pending, slot);
    if (testbed_call(testbed, stream->from, &request, &reply) && !reply.again)
        return true;
    release(script, slot);
    return false;
}

static timed_event_fn post_next;

static void schedule(struct script *script, struct stream *stream, uint64_t time)
{
    if (stream->is_scheduled || stream->left == 0)
        return;
    stream->is_scheduled = true;
    event_queue_add(script->testbed->clock.events,
                    (struct timed_event){time, post_next, stream, .detail = 0});
}

static void post_next(void *owner, void *subject, uint64_t unused)
{
    struct script *script = owner;
    struct stream *stream = subject;
    uint64_t now = script->testbed->clock.now;

    (void)unused;
    if (stream->qp && stream->qp->has_failed)
        stream->left = 0;
    /* Posting takes real time, in which the runner forwards no packet. */
    for (uint64_t burst = script->testbed->backend->is_real_time ? REAL_TIME_BURST : UINT64_MAX;
         burst > 0 && stream->left > 0 && stream->free_slots.head && stream->next_at <= now;
         burst--) {
        bool posted = post_one(script, stream);

        stream->left -= posted;
        stream->retry_after =
            posted ? 0 : CLAMP(2 * stream->retry_after, FIRST_RETRY, SLOWEST_RETRY);
        stream->next_at = now + (posted ? stream->every : stream->retry_after);
    }
    stream->is_scheduled = false;
    if (stream->free_slots.head)
        schedule(script, stream, MAX(stream->next_at, script->testbed->clock.now));
}

static struct record *add_region(struct script *script, const struct stream *stream,
                                 bool is_for_reads)
{
    struct srdlab_request request = protocol_blank_request(SRDLAB_REGISTER);

    request.readable = is_for_reads;
    request.writable = !is_for_reads;
    request.stateless = stream->is_stateless;
    return region_create(script, stream->to, pattern_at(0, stream->depth * stream->max_size),
                         &request);
}

static void set_up_target(struct script *script, struct stream *stream)
{
    if (script->testbed->options.profile == PROFILE_SERVICE && stream->to != stream->from)
        testbed_connect(script->testbed, stream->to, stream->from, FIRST_AH);

    if (!stream->to->iut || stream->op == STREAM_SEND ||
        !(both_can(stream, STREAM_WRITE) || both_can(stream, STREAM_READ)))
        return;
    if (!stream->is_stateless)
        script->peer_ops->address(script, stream->to, stream->from, NULL, FIRST_AH,
                                  &(struct srdlab_request){0});
    for (uint64_t i = 0; i < stream->depth; i++)
        stream->slots[i].written_id = 0;
    record_unref(stream->write_region);
    record_unref(stream->read_region);
    stream->write_region = add_region(script, stream, false);
    stream->read_region = add_region(script, stream, true);
}

static void read_arguments(struct script *script, struct stream *stream)
{
    stream->from = script_acting_host(script);
    stream->to = script_destination(script, stream->from);
    stream->op = (enum stream_op)script_choice(script, K_OP);
    if (script_handle(script, script_record(script, K_QP), stream->from) != 0)
        stream->qp = record_ref(script_record(script, K_QP));
    stream->dest_qp = script_number(script, F_DEST_QP, SRDLAB_NONE);
    stream->left = script_number(script, K_COUNT, DEFAULT_COUNT);
    stream->size = script_number(script, K_SIZE, DEFAULT_STREAM_SIZE);
    stream->max_size = script_number(script, K_MAX_SIZE, stream->size);
    stream->every = script_number(script, K_EVERY, 0);
    stream->depth = script_number(script, K_DEPTH, DEFAULT_DEPTH);
    stream->is_stateless = script_number(script, K_STATELESS, false);
}

void streams_add(struct script *script)
{
    struct stream *stream = g_new0(struct stream, 1);

    g_ptr_array_add(script->streams->all, stream);
    read_arguments(script, stream);
    if (stream->depth == 0 || stream->max_size < stream->size ||
        (stream->op != STREAM_SEND && stream->depth * stream->max_size > MAX_REGION)) {
        script_error(
            script, ERROR_INPUT,
            "a stream needs a depth of 1 or more, a max_size of at least its size, and for "
            "RDMA at most 16 MiB in all");
    }
    script_check_send_size(script, stream->max_size);
    if (script->testbed->options.profile == PROFILE_SERVICE &&
        stream->max_size > testbed_max_message(script->testbed, stream->from))
        script_error(script, ERROR_UNSUPPORTED, "the IUT's messages have at most %" PRIu64 " bytes",
                     testbed_max_message(script->testbed, stream->from));
    if (!status_count_work(&script->testbed->status, stream->depth * stream->max_size)) {
        g_ptr_array_remove(script->streams->all, stream);
        return;
    }
    stream->slots = g_new0(struct slot, stream->depth);
    for (uint64_t i = 0; i < stream->depth; i++) {
        stream->slots[i] = (struct slot){.stream = stream, .offset = i * stream->max_size};
        g_queue_push_tail(&stream->free_slots, &stream->slots[i]);
    }
    set_up_target(script, stream);
    if (stream->op != STREAM_WRITE && stream->op != STREAM_READ && stream->to->iut &&
        !stream->is_stateless)
        buffers_add(script, script->streams->buffers, stream->to,
                    script_number(script, K_BUFFERS, 2 * stream->depth),
                    script_number(script, K_REPOST, 0));
    schedule(script, stream, script->testbed->clock.now + stream->to->timers.latency);
}

static void check_written(struct script *script, const struct slot *slot, uint64_t id,
                          uint64_t size)
{
    const struct stream *stream = slot->stream;
    const struct rules *rules = script->scenario->protocol->rules;
    g_autoptr(GBytes) data = pattern_new(id, size);

    script_check(
        script,
        requirements_find(stream->is_stateless ? rules->of_stateless_writes : rules->of_writes),
        stream->is_stateless ? stream->from : stream->to,
        region_compare(script->testbed, stream->write_region, slot->offset, bytes_view(data)));
}

void streams_check_memory(struct script *script)
{
    for (guint i = 0; i < script->streams->all->len; i++) {
        const struct stream *stream = script->streams->all->pdata[i];

        for (uint64_t k = 0; stream->is_stateless && k < stream->depth; k++) {
            const struct slot *slot = &stream->slots[k];

            if (slot->written_id != 0 && slot->id == 0 && !slot->tainted)
                check_written(script, slot, slot->written_id, slot->written_size);
        }
    }
}

/* Not at the completion itself, since an observer may not call a host. */
static void finish(void *owner, void *subject, uint64_t id)
{
    struct script *script = owner;
    struct slot *slot = subject;
    struct stream *stream = slot->stream;
    bool wrote = slot->op == STREAM_WRITE || slot->op == STREAM_WRITE_IMMEDIATE;

    if (slot->id != id)
        return;
    if (wrote && !slot->tainted && stream->write_region &&
        slot->target_starts == stream->to->starts) {
        check_written(script, slot, slot->id, slot->size);
        slot->written_id = slot->id;
        slot->written_size = slot->size;
    }
    release(script, slot);
    schedule(script, stream, script->testbed->clock.now);
}

static void check_read(struct script *script, const struct slot *slot, struct srdlab_bytes data)
{
    const struct rules *rules = script->scenario->protocol->rules;
    g_autoptr(GBytes) wanted = pattern_at(slot->offset, slot->size);

    script_check(
        script,
        requirements_find(slot->stream->is_stateless ? rules->of_stateless_reads : rules->of_reads),
        slot->stream->to,
        bytes_equal(data, bytes_view(wanted))
            ? NULL
            : g_strdup_printf("READ %" PRIu64 " got other bytes than the region holds", slot->id));
}

bool streams_observe(struct script *script, struct host *host, const struct srdlab_event *event)
{
    if (event->event == SRDLAB_RECEIVED)
        return buffers_observe(script, script->streams->buffers, host, event);
    struct slot *slot = event->event == SRDLAB_COMPLETED
                            ? g_hash_table_lookup(script->streams->pending, &event->id)
                            : NULL;

    if (!slot)
        return false;
    script->has_overrun |= event->status == script->scenario->protocol->status_too_long &&
                           slot->stream->to->iut &&
                           slot->size <= testbed_max_message(script->testbed, host) &&
                           script->testbed->options.profile == PROFILE_WIRE;
    slot->tainted |= event->status != STATUS_SUCCESS;
    if (slot->op == STREAM_READ && event->status == STATUS_SUCCESS && slot->stream->read_region)
        check_read(script, slot, event->data);
    event_queue_add(script->testbed->clock.events,
                    (struct timed_event){host->clock, finish, slot, .detail = slot->id});
    return true;
}

static void abandon_wrs(struct script *script, struct stream *stream)
{
    for (struct slot *slot = stream->slots; slot < stream->slots + stream->depth; slot++) {
        if (slot->id == 0)
            continue;
        slot->tainted = true;
        release(script, slot);
    }
    record_unref(g_steal_pointer(&stream->qp));
    schedule(script, stream, script->testbed->clock.now);
}

void streams_on_restart(struct script *script, const struct host *host)
{
    struct streams *streams = script->streams;

    for (guint i = 0; i < streams->all->len; i++) {
        struct stream *stream = streams->all->pdata[i];

        if (stream->from == host)
            abandon_wrs(script, stream);
        if (stream->to == host)
            set_up_target(script, stream);
    }
    buffers_on_restart(script, streams->buffers, host);
}

bool streams_are_done(const struct streams *streams)
{
    for (guint i = 0; i < streams->all->len; i++) {
        if (((const struct stream *)streams->all->pdata[i])->left > 0)
            return false;
    }
    return g_hash_table_size(streams->pending) == 0;
}
