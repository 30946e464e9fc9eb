#include "scan.h"

#include "capture/extract.h"
#include "common/text.h"
#include "lookahead.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_HELD = 64, /* for one context */
    MAX_HELD_FRAME = 512,
    INTERFACES_TIMED = 64,
};
/* Within one interface, frames are out of order by far less. */
#define CLOCK_STEP (100 * MILLISECOND)
/* Among interfaces, they are by up to this. */
#define LONGEST_BATCH (300 * MILLISECOND)

struct file_clock {
    bool has_begun;
    uint64_t latest[INTERFACES_TIMED];
};

/* The state of one scan while it runs. */
struct pass {
    const struct scan_options *options;
    struct scan *scan;
    struct selection selection;
    struct filter *filter;
    struct extract *extract;
    uint64_t unreadable; /* frames */
    uint32_t unreadable_link;
    uint64_t too_deep;       /* frames */
    uint64_t cut_merged;     /* frames in which the snap length cut off whole packets */
    uint64_t cut_off;        /* those packets */
    uint64_t highest_number; /* of a frame */
    bool is_interleaved;     /* files were merged by time, so frames came out of their order */
    uint64_t late_grant;     /* the frame of a whole GRANT whose cut copy was taken, or 0 */
    struct lookahead *lookahead;
    struct file_clock *clocks; /* one for each file */
    uint64_t clock_offset;     /* by which the clock has been set back */
};

/* An OPEN or GRANT of a context of which nothing has been selected so far. */
struct held {
    struct observation *observation;
    struct frame frame;
};

struct observation *observation_copy(const struct observation *observation)
{
    struct observation *copy = g_malloc(sizeof *copy + observation->bytes.size);
    uint8_t *bytes = memcpy(copy + 1, observation->bytes.data, observation->bytes.size);

    *copy = *observation;
    copy->bytes.data = bytes;
    if (observation->packet.body.data)
        copy->packet.body.data = bytes + (observation->packet.body.data - observation->bytes.data);
    return copy;
}

static void free_held(void *pointer)
{
    struct held *held = pointer;

    g_free(held->observation);
    g_free((void *)held->frame.bytes.data);
    g_free(held);
}

static void hold(const struct observation *observation, const struct frame *frame)
{
    struct context *context = observation->context;
    struct held held = {observation_copy(observation), *frame};

    held.frame.bytes.size = MIN(frame->bytes.size, MAX_HELD_FRAME);
    held.frame.bytes.data = g_memdup2(frame->bytes.data, held.frame.bytes.size);
    if (!context->held)
        context->held = g_ptr_array_new_with_free_func(free_held);
    if (context->held->len == MAX_HELD)
        g_ptr_array_remove_index(context->held, 0);
    g_ptr_array_add(context->held, g_memdup2(&held, sizeof held));
}

static void take(struct pass *pass, const struct observation *observation,
                 const struct frame *frame, bool is_deferred)
{
    pass->scan->taken[observation->is_of_extension ? PACKET_WHOLE : observation->condition]++;
    if (pass->extract)
        extract_add(pass->extract, observation->frame, frame, is_deferred);
    pass->options->take(pass->options->owner, observation);
}

static void on_packet(struct pass *pass, struct observation *observation, const struct frame *frame)
{
    flow_tracker_identify(pass->options->tracker, observation);
    struct context *context = observation->context;
    enum wire_type type = observation->packet.type;

    pass->scan->found++;
    if (type == WIRE_GRANT && observation->condition == PACKET_WHOLE && context->grant.type &&
        !context->grant_is_verified && pass->scan->truncated_frames > 0)
        pass->late_grant = observation->frame;
    if (!selection_takes(&pass->selection, observation, pass->scan->epoch)) {
        if ((type == WIRE_OPEN || type == WIRE_GRANT) && context->metrics.packets == 0 &&
            selection_may_take(&pass->selection, context))
            hold(observation, frame);
        return;
    }
    g_autoptr(GPtrArray) opening = context ? g_steal_pointer(&context->held) : NULL;

    for (guint i = 0; opening && i < opening->len; i++) {
        const struct held *held = opening->pdata[i];

        take(pass, held->observation, &held->frame, true);
    }
    take(pass, observation, frame, false);
}

/* Since the first frame, going on from where it was if the clock is set back. */
static uint64_t time_of(struct pass *pass, const struct frame *frame)
{
    struct scan *scan = pass->scan;
    struct input *input = scan->input;
    struct file_clock *clock = &pass->clocks[input->current];
    uint64_t *latest = &clock->latest[frame->interface % INTERFACES_TIMED];

    scan->epoch = scan->epoch == NEVER ? frame->time : scan->epoch;
    if (!clock->has_begun &&
        frame->time + pass->clock_offset + LONGEST_BATCH < scan->epoch + scan->duration)
        input_warn(input,
                   "%s overlaps the file before it in time; if they show the same traffic, "
                   "join them with 'mergecap -I none'",
                   AT(input->files, struct input_file, input->current)->path);
    if (time_since(frame->time, *latest) > CLOCK_STEP) {
        if (pass->clock_offset == 0)
            input_warn(input,
                       "the clock goes back by %s at frame %" PRIu64
                       "; times go on as if it never did",
                       units_show_brief_time(*latest - frame->time).text, input->number);
        pass->clock_offset += *latest - frame->time;
        memset(clock->latest, 0, sizeof clock->latest);
    }
    clock->has_begun = true;
    *latest = frame->time;
    return MIN(time_since(scan->epoch, frame->time + pass->clock_offset), SRDLAB_NEVER);
}

/* Returns false if it is a copy. */
static bool take_sighting(struct pass *pass, struct sighting seen)
{
    struct observation *observation = &seen.observation;

    if (filter_is_cut(observation))
        lookahead_claim_whole(pass->lookahead, &seen);
    else if (lookahead_is_claimed(pass->lookahead, observation))
        return false;
    if (filter_is_copy(pass->filter, observation, seen.tap, seen.placed->file))
        return false;
    on_packet(pass, observation, &seen.placed->frame);
    return true;
}

static void take_datagram(struct pass *pass, const struct placed_frame *placed,
                          struct datagram *datagram)
{
    struct observation observation = {.frame = placed->number, .time = placed->time};
    size_t merged = datagram->payload.size < datagram->size ? filter_count_merged(datagram) : 0;
    size_t seen = 0;
    bool is_new = false;

    for (; filter_next(pass->filter, datagram, &observation); seen++) {
        if (take_sighting(pass, (struct sighting){observation, placed, datagram->tap}))
            is_new = true;
        else
            pass->scan->copies++;
    }
    if (is_new && merged > seen) {
        pass->cut_merged++;
        pass->cut_off += merged - seen;
    }
}

static void take_frame(struct pass *pass, const struct placed_frame *placed)
{
    struct datagram datagram;

    if (decapsulate(&placed->frame, &datagram)) {
        take_datagram(pass, placed, &datagram);
        return;
    }
    pass->too_deep += datagram.is_too_deep;
    if (!decapsulate_knows_link(placed->frame.link) && pass->unreadable++ == 0)
        pass->unreadable_link = placed->frame.link;
}

static bool is_cut(const struct frame *frame)
{
    return frame->bytes.size < frame->size_on_wire;
}

/* A cut frame waits as long as there is room, and those after it wait behind it. */
static void take_waiting(struct pass *pass, bool has_ended)
{
    for (const struct placed_frame *first; (first = lookahead_first(pass->lookahead));) {
        if (is_cut(&first->frame) && !has_ended && !lookahead_is_full(pass->lookahead))
            return;
        take_frame(pass, first);
        lookahead_pop(pass->lookahead);
    }
}

static void on_frame(struct pass *pass, const struct frame *frame)
{
    struct scan *scan = pass->scan;

    if (frame->link == LINK_NO_PACKET)
        return;
    struct placed_frame placed = {*frame, scan->input->number, time_of(pass, frame),
                                  scan->input->current};

    pass->is_interleaved |= placed.number < pass->highest_number;
    pass->highest_number = MAX(pass->highest_number, placed.number);
    scan->truncated_frames += is_cut(frame);
    scan->duration = MAX(scan->duration, placed.time);
    if (is_cut(frame) || lookahead_first(pass->lookahead))
        lookahead_push(pass->lookahead, &placed);
    else
        take_frame(pass, &placed);
    take_waiting(pass, false);
}

static void warn_of_omissions(const struct pass *pass)
{
    struct scan *scan = pass->scan;

    /* Stalls, traces and replays order some events by their frame numbers. */
    if (pass->is_interleaved && scan->copies > 0)
        input_warn(scan->input, "the files overlap in time; each packet counts once, but for exact "
                                "stalls, traces and replays join them with 'mergecap -I none'");
    if (pass->late_grant > 0)
        input_warn(scan->input,
                   "packets are not checked against the GRANT in frame %" PRIu64
                   ", since a cut one came first; audit the whole frames by themselves",
                   pass->late_grant);
    if (pass->cut_off > 0)
        input_warn(
            scan->input,
            "the snap length cut about %" PRIu64 " packets off %" PRIu64
            " frames that GSO or GRO had merged, so the figures may lack them; capture whole "
            "frames",
            pass->cut_off, pass->cut_merged);
    if (pass->unreadable > 0)
        input_warn(scan->input,
                   "%" PRIu64 " frames have a link type that srdlab does not read, such as %u",
                   pass->unreadable, pass->unreadable_link);
    if (pass->too_deep > 0)
        input_warn(scan->input, "%" PRIu64 " frames have more than %d headers, and are passed over",
                   pass->too_deep, DECAPSULATE_MAX_LAYERS);
    if (flow_tracker_has_overflowed(pass->options->tracker))
        input_warn(scan->input,
                   "there are more than %d contexts, so one that was long quiet may count twice",
                   FLOW_TRACKER_MAX_CONTEXTS);
    if (scan->input->dropped > 0)
        input_warn(scan->input, "the capturing program dropped %" PRIu64 " frames",
                   scan->input->dropped);
}

static bool read_all(struct pass *pass, GError **error)
{
    struct scan *scan = pass->scan;
    g_autoptr(GError) cause = NULL;
    struct frame frame;

    pass->clocks = g_new0(struct file_clock, scan->input->files->len);
    while (input_next(scan->input, &frame, &cause)) {
        on_frame(pass, &frame);
        if (pass->extract && !extract_check_writes(pass->extract, error))
            return false;
    }
    if (cause)
        return fail(error, "%s", cause->message);
    take_waiting(pass, true);
    if (pass->extract && !extract_check_writes(pass->extract, error))
        return false;
    flow_tracker_close(pass->options->tracker);
    warn_of_omissions(pass);
    scan->extracted = pass->extract ? extract_frames(pass->extract) : 0;
    return scan->extracted == 0 || extract_save(pass->extract, error);
}

static bool open_files(struct pass *pass, GError **error)
{
    const char *extract = pass->options->extract;

    pass->scan->input = input_open(pass->options->paths, pass->options->opened, error);
    if (!pass->scan->input || !extract)
        return pass->scan->input != NULL;
    if (strcmp(extract, "-") == 0)
        return fail(error, "--extract takes a file, since standard output has the report");
    if (input_includes(pass->scan->input, extract))
        return fail(error, "--extract would overwrite %s, which is being read", extract);
    pass->extract = extract_open(extract, error);
    return pass->extract != NULL;
}

struct scan *scan_run(const struct scan_options *options, GError **error)
{
    struct pass pass = {options, g_new0(struct scan, 1), .filter = filter_new(options->tracker)};

    pass.lookahead = lookahead_new(pass.filter);
    pass.scan->epoch = NEVER;
    if (!open_files(&pass, error) || !selection_parse(&pass.selection, options->selectors, error) ||
        !read_all(&pass, error))
        scan_free(g_steal_pointer(&pass.scan));
    if (pass.extract)
        extract_free(pass.extract);
    g_free(pass.clocks);
    lookahead_free(pass.lookahead);
    filter_free(pass.filter);
    selection_clear(&pass.selection);
    return pass.scan;
}

void scan_free(struct scan *scan)
{
    if (scan->input)
        input_free(scan->input);
    g_free(scan);
}

uint64_t scan_packets(const struct scan *scan)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(scan->taken); i++)
        sum += scan->taken[i];
    return sum;
}

bool scan_has_packets(const struct scan *scan, GError **error)
{
    const uint64_t *taken = scan->taken;

    if (taken[PACKET_WHOLE] + taken[PACKET_TRUNCATED] + taken[PACKET_MALFORMED] > 0)
        return true;
    if (taken[PACKET_HEADER_TRUNCATED] > 0)
        return fail(error, "the snap length cut every SRD packet within its header; " SNAP_ADVICE);
    if (taken[PACKET_DAMAGED] > 0)
        return fail(error, "%" PRIu64 " datagrams look like SRD, but none has a right CRC",
                    taken[PACKET_DAMAGED]);
    if (scan->found > 0)
        return fail(error, "none of the %" PRIu64 " SRD packets is selected", scan->found);
    if (scan->truncated_frames > 0)
        return fail(
            error,
            "there is no SRD packet in the capture, as far as the snap length shows; " SNAP_ADVICE);
    return fail(error, "there is no SRD packet in the capture (frames: %" PRIu64 ")",
                scan->input->frames);
}
