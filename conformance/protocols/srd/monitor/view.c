#include "view.h"

enum {
    MAX_NAMES_REMEMBERED = 1 << 16,
};

static struct tally *tally_of(struct view *view, const char *rule)
{
    struct tally_slot *slots = view->bench->tallies;
    size_t at = (uintptr_t)rule % TALLY_SLOTS;

    while (slots[at].rule && slots[at].rule != rule)
        at = (at + 1) % TALLY_SLOTS;
    slots[at].rule = rule;
    return &slots[at].tally;
}

void view_cannot_check(struct view *view, const char *rule)
{
    tally_of(view, rule)->not_checkable++;
}

bool view_count(struct view *view, const char *rule, enum sight needed)
{
    struct tally *tally = tally_of(view, rule);
    bool visible = (view->sight & needed) == needed;

    ++*(visible ? &tally->checked : &tally->not_checkable);
    return visible;
}

void view_accuse(struct view *view, const char *rule, enum sight needed, const char *format, ...)
{
    va_list arguments;

    if (!view_count(view, rule, needed))
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    struct violation violation = {
        requirements_find(rule), view->host, &view->address, view->now, view->frame, message,
    };

    view->bench->report(view->bench->context, &violation);
}

void view_due(struct view *view, uint64_t time, timed_event_fn *check, void *subject,
              uint64_t detail)
{
    struct timed_event obligation = {
        .time = MAX(time + view->slack, view->now),
        .run = check,
        .subject = subject,
        .detail = detail,
    };

    event_queue_add(view->obligations, obligation);
}

bool view_must_know(const struct view *view, uint64_t time)
{
    return time != NEVER && view->now > time + view->slack;
}

void view_should_ignore(struct view *view, const char *rule)
{
    view->ignored_by = rule;
    view->ignored_at = view->now;
}

const char *view_blame(const struct view *view, const char *rule)
{
    return view->ignored_by && !view_must_know(view, view->ignored_at) ? view->ignored_by : rule;
}

bool view_is_fresh(struct view *view, uint64_t name)
{
    if (key_table_find(view->used_names, NULL, name))
        return false;
    if (g_hash_table_size(view->used_names) < MAX_NAMES_REMEMBERED)
        key_table_get(view->used_names, NULL, name, sizeof(struct key));
    return true;
}

bool view_judge_form(struct view *view, struct srdlab_bytes datagram, const char *problem,
                     const struct wire_packet *packet)
{
    if (!JUDGE_ALONE(view, "SRD-PKT-1", !problem, "sent a malformed packet (cause: %s)", problem))
        return false;
    JUDGE_ALONE(view, "SRD-PKT-2", wire_is_plain(datagram, packet),
                "sent %s with a reserved field, flag or value in use",
                wire_type_name(packet->type));
    return true;
}
