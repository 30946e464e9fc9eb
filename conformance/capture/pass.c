#include "pass.h"

#include "common/text.h"
#include "extract.h"

#include <inttypes.h>
#include <string.h>

enum {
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

static bool open_extract(struct pass *pass, const char *path, GError **error)
{
    if (!path)
        return true;
    if (strcmp(path, "-") == 0)
        return fail(error, "--extract takes a file, since standard output has the report");
    if (input_includes(pass->input, path))
        return fail(error, "--extract would overwrite %s, which is being read", path);
    pass->extract = extract_open(path, error);
    return pass->extract != NULL;
}

struct pass *pass_open(const struct pass_options *options, GError **error)
{
    struct pass *pass = g_new0(struct pass, 1);

    pass->epoch = NEVER;
    pass->input = input_open(options->paths, options->opened, error);
    if (!pass->input || !open_extract(pass, options->extract, error) ||
        !selection_parse(&pass->selection, options->selectors, error)) {
        pass_free(pass);
        return NULL;
    }
    pass->clocks = g_new0(struct file_clock, pass->input->files->len);
    return pass;
}

void pass_free(struct pass *pass)
{
    g_clear_pointer(&pass->input, input_free);
    g_clear_pointer(&pass->extract, extract_free);
    selection_clear(&pass->selection);
    g_free(pass->clocks);
    g_free(pass);
}

static void warn_of_clock_step(struct pass *pass, const char *direction, uint64_t size)
{
    if (pass->clock_offset == 0)
        input_warn(pass->input,
                   "the clock goes %s by %s at frame %" PRIu64 "; times go on as if it never did",
                   direction, units_show_brief_time(size).text, pass->input->number);
}

/* Since the first frame. It goes on from where it was if the clock is set back, or further ahead
 * than a time can be. */
static uint64_t time_of(struct pass *pass, const struct frame *frame)
{
    struct input *input = pass->input;
    struct file_clock *clock = &pass->clocks[input->current];
    uint64_t *latest = &clock->latest[frame->interface % INTERFACES_TIMED];

    pass->epoch = pass->epoch == NEVER ? frame->time : pass->epoch;
    if (!clock->has_begun &&
        frame->time + pass->clock_offset + LONGEST_BATCH < pass->epoch + pass->duration)
        input_warn(input,
                   "%s overlaps the file before it in time; if they show the same traffic, "
                   "join them with 'mergecap -I none'",
                   AT(input->files, struct input_file, input->current)->path);
    if (time_since(frame->time, *latest) > CLOCK_STEP) {
        warn_of_clock_step(pass, "back", *latest - frame->time);
        pass->clock_offset += *latest - frame->time;
        memset(clock->latest, 0, sizeof clock->latest);
    }
    clock->has_begun = true;
    *latest = frame->time;
    uint64_t time = time_since(pass->epoch, frame->time + pass->clock_offset);

    if (time < SRDLAB_NEVER)
        return time;
    warn_of_clock_step(pass, "ahead", time - pass->duration);
    pass->clock_offset -= time - pass->duration;
    return pass->duration;
}

static void take_frame(struct pass *pass, const struct frame *frame,
                       struct listener *const *listeners)
{
    const struct input_file *file = AT(pass->input->files, struct input_file, pass->input->current);
    struct placed_frame placed = {*frame, pass->input->number, time_of(pass, frame), file->series};
    struct datagram datagram;

    pass->is_interleaved |= placed.number < pass->highest_number;
    pass->highest_number = MAX(pass->highest_number, placed.number);
    pass->truncated_frames += frame->bytes.size < frame->size_on_wire;
    pass->duration = MAX(pass->duration, placed.time);
    if (decapsulate_with_infiniband(frame, &datagram)) {
        for (; *listeners; listeners++)
            (*listeners)->take(*listeners, &placed, &datagram);
        return;
    }
    pass->too_deep += datagram.is_too_deep;
    if (!decapsulate_knows_link(frame->link) && pass->unreadable++ == 0)
        pass->unreadable_link = frame->link;
}

static void warn_of_omissions(const struct pass *pass)
{
    const GArray *numbers = pass->selection.numbers;

    /* If there is only one, it is an error that nothing is selected. */
    for (guint i = 0; numbers->len > 1 && i < numbers->len; i++) {
        if (*AT(numbers, uint64_t, i) >= pass->flows)
            input_warn(pass->input, "--context: the capture has no number %" PRIu64,
                       *AT(numbers, uint64_t, i));
    }
    if (pass->unreadable > 0)
        input_warn(pass->input,
                   "%" PRIu64 " frames have a link type that srdlab does not read, such as %u",
                   pass->unreadable, pass->unreadable_link);
    if (pass->too_deep > 0)
        input_warn(pass->input, "%" PRIu64 " frames have more than %d headers, and are passed over",
                   pass->too_deep, DECAPSULATE_MAX_LAYERS);
    if (pass->input->dropped > 0)
        input_warn(pass->input, "the capturing program dropped %" PRIu64 " frames",
                   pass->input->dropped);
}

static bool can_extract(const struct pass *pass, GError **error)
{
    return !pass->extract || extract_check_writes(pass->extract, error);
}

bool pass_run(struct pass *pass, struct listener *const *listeners, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct frame frame;

    while (input_next(pass->input, &frame, &cause)) {
        if (frame.link != LINK_NO_PACKET)
            take_frame(pass, &frame, listeners);
        if (!can_extract(pass, error))
            return false;
    }
    if (cause)
        return fail(error, "%s", cause->message);
    for (; *listeners; listeners++)
        (*listeners)->end(*listeners);
    warn_of_omissions(pass);
    pass->extracted = pass->extract ? extract_frames(pass->extract) : 0;
    return can_extract(pass, error) && (pass->extracted == 0 || extract_save(pass->extract, error));
}

bool pass_spans(const struct pass *pass, uint64_t frame, uint64_t time)
{
    return selection_spans(&pass->selection, frame, time, pass->epoch);
}

void pass_extract(struct pass *pass, uint64_t number, const struct frame *frame, bool is_deferred)
{
    if (pass->extract)
        extract_add(pass->extract, number, frame, is_deferred);
}

bool pass_fail_for_lack_of(const struct pass *pass, const char *what, GError **error)
{
    if (pass->truncated_frames > 0)
        return fail(error,
                    "there is no %s in the capture, as far as the snap length shows; " SNAP_ADVICE,
                    what);
    return fail(error, "there is no %s in the capture (frames: %" PRIu64 ")", what,
                pass->input->frames);
}

bool pass_fail_for_selection(const struct pass *pass, struct unselected found, GError **error)
{
    const struct selection *selection = &pass->selection;
    g_autoptr(GString) choices = g_string_new(NULL);

    if (selection->from.kind != UNBOUNDED || selection->to.kind != UNBOUNDED)
        g_string_append_printf(choices, "; the capture has frames 1 to %" PRIu64 ", over %s",
                               pass->input->frames, units_show_brief_time(pass->duration).text);
    if (found.flows == 1)
        g_string_append_printf(choices, "; the only %s is number 0", found.noun);
    else if (found.flows > 1)
        g_string_append_printf(choices, "; the %ss are numbered from 0 to %" PRIu64, found.noun,
                               found.flows - 1);
    else if (choices->len == 0)
        g_string_append_printf(choices, "; none belongs to a %s", found.noun);
    return fail(error, "none of the %" PRIu64 " %s packets is selected%s", found.packets,
                found.protocol, choices->str);
}
