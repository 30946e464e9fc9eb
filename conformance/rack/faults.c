/* Carries fault rules out. A WR that one picks waits in its device until the rest is in place. */
#include "rack/inside.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    /* In waits of rnr_max: longer than any limited number of retries takes. */
    USUAL_RNR = 16,
};

/* What the rules that picked a WR have decided. */
struct sentence {
    uint64_t id;
    uint64_t hold;
    enum srd_status status;
    bool is_sent;
};

static bool parse(const struct rack *rack, const char *text, struct rule *rule, GError **error)
{
    return rule_parse(text, (struct rule_bounds){rack->options.devices, rack->options.paths}, rule,
                      error);
}

static int set_trap(struct rack *rack, unsigned device, const struct srd_trap *trap)
{
    struct slot *slot = &rack->slots[device];
    struct srd_device *link = slot_link(slot);

    if (!link)
        return 0;
    if (slot->traps < 0) {
        int problem = srd_traps_open(link, &slot->traps);

        if (problem)
            return problem;
        epoll_ctl(rack->catches, EPOLL_CTL_ADD, slot->traps,
                  &(struct epoll_event){EPOLLIN | EPOLLET, {.u32 = device}});
    }
    return srd_trap_set(link, rack->fault_count, trap);
}

bool rack_add_fault(struct rack *rack, const char *text, GError **error)
{
    struct rule rule;
    int problem = 0;

    if (!parse(rack, text, &rule, error))
        return false;
    if (rack->fault_count == SRD_MAX_TRAPS)
        return fail(error, "there can be at most %d fault rules", SRD_MAX_TRAPS);
    for (unsigned i = 0; i < rack->options.devices && !problem; i++) {
        if (rule.device == RULE_ANY || rule.device == (int)i)
            problem = set_trap(rack, i, &rule.trap);
    }
    rack->faults[rack->fault_count++] = (struct fault){g_utf8_make_valid(text, -1), rule, 0};
    return !problem || fail(error, "cannot set a fault: %s", srd_client_error_text(problem));
}

static void kill_victim(struct rack *rack, const struct rule *rule, unsigned own_device)
{
    struct netem dead;

    if (rule->action == ACTION_KILL_DEVICE) {
        slot_kill(&rack->slots[rule->victim == RULE_ANY ? own_device : (unsigned)rule->victim]);
        return;
    }
    netem_parse_text("loss 100%", &dead, NULL);
    fabric_set_netem(rack->fabric, (struct fabric_place){FABRIC_PATHS, FABRIC_EVERY, rule->victim},
                     &dead);
}

bool faults_kill_now(struct rack *rack, const char *text, GError **error)
{
    struct rule rule;

    if (!parse(rack, text, &rule, error))
        return false;
    if (rule.victim == RULE_ANY)
        return fail(error, "say which device");
    kill_victim(rack, &rule, 0);
    return true;
}

static void end_rnr(void *rack, void *slot, uint64_t qp_number)
{
    struct srd_device *link = slot_link(slot);

    (void)rack;
    if (link)
        srd_trap_busy(link, (uint16_t)qp_number, false);
}

/* False if the WR is for no QP of this rack. */
static bool begin_rnr(struct rack *rack, const struct srd_catch *wr, uint64_t until)
{
    for (unsigned i = 0; i < rack->options.devices; i++) {
        struct slot *slot = &rack->slots[i];
        bool is_peer = memcmp(wr->peer.ip, rack->medium->as_peer[i].ip, sizeof wr->peer.ip) == 0;

        if (is_peer && slot_link(slot) && srd_trap_busy(slot->link, wr->dest_qp, true) == 0) {
            agenda_add(rack->agenda,
                       (struct agenda_item){until, end_rnr, slot, .detail = wr->dest_qp});
            return true;
        }
    }
    return false;
}

static void release(void *rack, void *subject, uint64_t device)
{
    const struct sentence *sentence = subject;
    struct srd_device *link = slot_link(&((struct rack *)rack)->slots[device]);

    if (link)
        srd_catch_release(link, sentence->id, sentence->status, sentence->is_sent);
}

static void judge(struct rack *rack, unsigned device, const struct srd_catch *wr)
{
    struct sentence sentence = {.id = wr->id};

    for (unsigned i = 0; i < rack->fault_count; i++) {
        const struct rule *rule = &rack->faults[i].rule;
        uint64_t rnr_time = rule->time ? rule->time : USUAL_RNR * rack->options.timers.rnr_max;

        if (!(wr->traps >> i & 1) ||
            (rule->action == ACTION_RNR && !begin_rnr(rack, wr, medium_now() + rnr_time)))
            continue;
        rack->faults[i].fired++;
        if (rule->action == ACTION_HOLD)
            sentence.hold += rule->time;
        if (rule->action == ACTION_STATUS)
            sentence = (struct sentence){sentence.id, sentence.hold, rule->status, rule->is_sent};
        if (rule->action == ACTION_KILL_PATH || rule->action == ACTION_KILL_DEVICE)
            kill_victim(rack, rule, device);
    }
    agenda_add(rack->agenda, (struct agenda_item){medium_now() + sentence.hold, release,
                                                  g_memdup2(&sentence, sizeof sentence), device,
                                                  .free_subject = g_free});
}

void faults_attend(struct rack *rack)
{
    struct epoll_event event;
    struct srd_catch wr;

    while (epoll_wait(rack->catches, &event, 1, 0) == 1) {
        struct slot *slot = &rack->slots[event.data.u32];

        while (slot->traps >= 0 && recv(slot->traps, &wr, sizeof wr, MSG_DONTWAIT) == sizeof wr)
            judge(rack, event.data.u32, &wr);
        /* Any call has it take the WRs for which the socket had no room. */
        slot_link(slot);
    }
}
