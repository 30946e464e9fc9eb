/* Carries out fault rules. Each rule is a trap in the devices. A device holds back a WR that a trap
 * catches until the cluster has set up the fault and released the WR. */
#include "internal.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    /* The default length of a forced RNR, in multiples of rnr_max. It outlasts any finite
     * rnr_retry. */
    DEFAULT_RNR_WAITS = 16,
};

/* The combined effect of the rules that caught a WR. */
struct decision {
    uint64_t id;
    uint64_t hold;
    enum srd_status status;
    bool is_sent;
};

static bool parse(const struct cluster *cluster, const char *text, struct rule *rule,
                  GError **error)
{
    return rule_parse(text, (struct rule_bounds){cluster->options.devices, cluster->options.paths},
                      rule, error);
}

static int set_trap(struct cluster *cluster, unsigned device, const struct srd_trap *trap)
{
    struct member *member = &cluster->members[device];
    struct srd_device *client = member_connect(member);

    if (!client)
        return 0;
    if (member->traps < 0) {
        int problem = srd_traps_open(client, &member->traps);

        if (problem)
            return problem;
        epoll_ctl(cluster->catches, EPOLL_CTL_ADD, member->traps,
                  &(struct epoll_event){EPOLLIN | EPOLLET, {.u32 = device}});
    }
    return srd_trap_set(client, cluster->fault_count, trap);
}

bool cluster_add_fault(struct cluster *cluster, const char *text, GError **error)
{
    struct rule rule;
    int problem = 0;

    if (!parse(cluster, text, &rule, error))
        return false;
    if (cluster->fault_count == SRD_MAX_TRAPS)
        return fail(error, "there can be at most %d fault rules", SRD_MAX_TRAPS);
    for (unsigned i = 0; i < cluster->options.devices && !problem; i++) {
        if (rule.device == RULE_ANY || rule.device == (int)i)
            problem = set_trap(cluster, i, &rule.trap);
    }
    cluster->faults[cluster->fault_count++] = (struct fault){g_utf8_make_valid(text, -1), rule, 0};
    return !problem || fail(error, "cannot set a fault: %s", srd_client_error_text(problem));
}

static void kill_target(struct cluster *cluster, const struct rule *rule, unsigned own_device)
{
    struct netem dead;

    if (rule->action == ACTION_KILL_DEVICE) {
        member_kill(
            &cluster->members[rule->target == RULE_ANY ? own_device : (unsigned)rule->target]);
        return;
    }
    netem_parse_text("loss 100%", &dead, NULL);
    fabric_set_netem(cluster->fabric,
                     (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, rule->target}, &dead);
}

bool faults_kill_now(struct cluster *cluster, const char *text, GError **error)
{
    struct rule rule;

    if (!parse(cluster, text, &rule, error))
        return false;
    if (rule.target == RULE_ANY)
        return fail(error, "say which device");
    kill_target(cluster, &rule, 0);
    return true;
}

static void end_rnr(void *cluster, void *member, uint64_t qp_number)
{
    struct srd_device *client = member_connect(member);

    (void)cluster;
    if (client)
        srd_trap_busy(client, (uint16_t)qp_number, false);
}

/* Makes the WR's destination QP answer with RNR. Returns false if that QP is not in the cluster. */
static bool begin_rnr(struct cluster *cluster, const struct srd_catch *wr, uint64_t until)
{
    for (unsigned i = 0; i < cluster->options.devices; i++) {
        struct member *member = &cluster->members[i];
        bool is_peer = memcmp(wr->peer.ip, cluster->medium->as_peer[i].ip, sizeof wr->peer.ip) == 0;

        if (is_peer && member_connect(member) &&
            srd_trap_busy(member->client, wr->dest_qp, true) == 0) {
            event_queue_add(cluster->events,
                            (struct timed_event){until, end_rnr, member, .detail = wr->dest_qp});
            return true;
        }
    }
    return false;
}

static void release(void *cluster, void *subject, uint64_t device)
{
    const struct decision *decision = subject;
    struct srd_device *client = member_connect(&((struct cluster *)cluster)->members[device]);

    if (client)
        srd_catch_release(client, decision->id, decision->status, decision->is_sent);
}

static void apply_rules(struct cluster *cluster, unsigned device, const struct srd_catch *wr)
{
    struct decision decision = {.id = wr->id};

    for (unsigned i = 0; i < cluster->fault_count; i++) {
        const struct rule *rule = &cluster->faults[i].rule;
        uint64_t rnr_time =
            rule->time ? rule->time : DEFAULT_RNR_WAITS * cluster->options.timers.rnr_max;

        if (!(wr->traps >> i & 1) ||
            (rule->action == ACTION_RNR && !begin_rnr(cluster, wr, monotonic_now() + rnr_time)))
            continue;
        cluster->faults[i].fired++;
        if (rule->action == ACTION_HOLD)
            decision.hold += rule->time;
        if (rule->action == ACTION_STATUS)
            decision = (struct decision){decision.id, decision.hold, rule->status, rule->is_sent};
        if (rule->action == ACTION_KILL_PATH || rule->action == ACTION_KILL_DEVICE)
            kill_target(cluster, rule, device);
    }
    event_queue_add(cluster->events, (struct timed_event){monotonic_now() + decision.hold, release,
                                                          g_memdup2(&decision, sizeof decision),
                                                          device, .free_subject = g_free});
}

void faults_handle_catches(struct cluster *cluster)
{
    struct epoll_event event;
    struct srd_catch wr;

    while (epoll_wait(cluster->catches, &event, 1, 0) == 1) {
        struct member *member = &cluster->members[event.data.u32];

        while (member->traps >= 0 && recv(member->traps, &wr, sizeof wr, MSG_DONTWAIT) == sizeof wr)
            apply_rules(cluster, event.data.u32, &wr);
        /* Any request makes the device retry the WRs that it could not report while the socket was
         * full. */
        member_connect(member);
    }
}
