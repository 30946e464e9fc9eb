/* Carries out fault rules. Each rule is a trap in the devices. A device holds back a WR that a trap
 * catches until the cluster has set up the fault and released the WR. */
#include "internal.h"

#include <stdio.h>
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

static int set_trap(struct member *member, const struct srd_trap *trap)
{
    if (!member->device)
        return 0;
    struct traps *traps = device_traps(member->device);

    if (member->catches < 0) {
        int problem = traps_open(traps, &member->catches);

        if (problem)
            return problem;
        loop_watch(member->cluster, member->catches, WATCH_CATCHES, member->index);
    }
    return traps_set(traps, member->cluster->fault_count, trap);
}

bool faults_add(struct cluster *cluster, const char *text, GError **error)
{
    struct rule rule;
    int problem = 0;

    if (!parse(cluster, text, &rule, error))
        return false;
    if (cluster->fault_count == SRD_MAX_TRAPS)
        return fail(error, "there can be at most %d fault rules", SRD_MAX_TRAPS);
    for (unsigned i = 0; i < cluster->options.devices && !problem; i++) {
        if (rule.device == RULE_ANY || rule.device == (int)i)
            problem = set_trap(&cluster->members[i], &rule.trap);
    }
    cluster->faults[cluster->fault_count++] = (struct fault){g_utf8_make_valid(text, -1), rule, 0};
    return !problem || fail(error, "cannot set a fault: %s", g_strerror(problem));
}

/* Makes the network and the card agree with the member's times. */
static bool update_link(struct member *member, GError **error)
{
    struct cluster *cluster = member->cluster;
    bool is_down = cluster->now < member->down_until;

    if (member->card) {
        efa_card_set_port(member->card, !is_down);
        efa_node_refresh(member->node);
    }
    return cluster->network->set_cut(cluster->network, member->index,
                                     is_down || cluster->now < member->cut_until, error);
}

static void warn_of(GError *error)
{
    if (!error)
        return;
    (void)fprintf(stderr, "srdlab: warning: a fault did not take effect: %s\n", error->message);
    g_error_free(error);
}

static void end_outage(void *cluster, void *member, uint64_t unused)
{
    GError *error = NULL;

    (void)cluster;
    (void)unused;
    update_link(member, &error);
    warn_of(error);
}

static bool act_on_device(struct member *member, const struct rule *rule, GError **error)
{
    struct cluster *cluster = member->cluster;
    uint64_t *until = rule->action == ACTION_CUT ? &member->cut_until : &member->down_until;

    if (rule->action == ACTION_KILL_DEVICE) {
        member_kill(member);
        return true;
    }
    if (rule->action == ACTION_UP)
        member->cut_until = member->down_until = 0;
    else
        *until = MAX(*until, rule->time ? cluster->now + rule->time : NEVER);
    if (rule->time)
        event_queue_add(cluster->events, (struct timed_event){cluster->now + rule->time, end_outage,
                                                              .subject = member});
    return update_link(member, error);
}

/* In a topology, each switch of the top tier lies on one path. */
static bool kill_path(struct cluster *cluster, int path, GError **error)
{
    const struct topology *topology = cluster->options.topology;
    struct cluster_network *network = cluster->network;
    struct netem dead;

    if (topology) {
        const struct topology_port ports = {{topology_top(topology), (unsigned)path},
                                            TOPOLOGY_ANY_NODE};

        network->change_ports(network,
                              &(struct port_change){ports, true, PORT_STATE, {.is_down = true}});
        return true;
    }
    cluster->is_route_killed[path] = true;
    return netem_parse_text("loss 100%", &dead, error) &&
           network->set_netem(network, (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, path},
                              &dead, error);
}

static bool act(struct cluster *cluster, const struct rule *rule, unsigned own_device,
                GError **error)
{
    unsigned device = rule->target == RULE_ANY ? own_device : (unsigned)rule->target;

    return rule->action == ACTION_KILL_PATH ? kill_path(cluster, rule->target, error)
                                            : act_on_device(&cluster->members[device], rule, error);
}

bool faults_act_now(struct cluster *cluster, const char *text, GError **error)
{
    struct rule rule;

    if (!parse(cluster, text, &rule, error))
        return false;
    return rule.target == RULE_ANY ? fail(error, "say which device")
                                   : act(cluster, &rule, 0, error);
}

bool faults_set_netem(struct cluster *cluster, struct fabric_location place,
                      const struct netem *netem, GError **error)
{
    if (!cluster->network->set_netem(cluster->network, place, netem, error))
        return false;
    if (place.part == FABRIC_PATHS && place.index != FABRIC_EVERY)
        cluster->is_route_killed[place.index] = false;
    for (int route = 0; route < FABRIC_MAX_PATHS; route++) {
        if (cluster->is_route_killed[route] && !kill_path(cluster, route, error))
            return false;
    }
    return true;
}

bool faults_heal(struct cluster *cluster, GError **error)
{
    memset(cluster->is_route_killed, 0, sizeof cluster->is_route_killed);
    for (unsigned i = 0; i < cluster->options.devices; i++) {
        struct member *member = &cluster->members[i];

        if (MAX(member->cut_until, member->down_until) > 0 &&
            !act_on_device(member, &(struct rule){.action = ACTION_UP}, error))
            return false;
    }
    return cluster->network->heal(cluster->network, error);
}

static void end_rnr(void *cluster, void *subject, uint64_t qp_number)
{
    struct member *member = subject;

    (void)cluster;
    if (member->device)
        traps_set_busy(device_traps(member->device), (uint16_t)qp_number, false);
}

/* Makes the WR's destination QP answer with RNR. Returns false if that QP is not in the cluster. */
static bool begin_rnr(struct cluster *cluster, const struct srd_catch *wr, uint64_t until)
{
    for (unsigned i = 0; i < cluster->options.devices; i++) {
        struct member *member = &cluster->members[i];
        bool is_peer =
            memcmp(wr->peer.ip, cluster->network->addresses[i].ip, sizeof wr->peer.ip) == 0;

        if (is_peer && member->device &&
            traps_set_busy(device_traps(member->device), wr->dest_qp, true) == 0) {
            event_queue_add(cluster->events,
                            (struct timed_event){until, end_rnr, member, .detail = wr->dest_qp});
            return true;
        }
    }
    return false;
}

static void release(void *cluster, void *subject, uint64_t index)
{
    const struct decision *decision = subject;
    struct device *device = ((struct cluster *)cluster)->members[index].device;

    if (device)
        traps_release(device_traps(device), decision->id, decision->status, decision->is_sent);
}

static void apply_rules(struct cluster *cluster, unsigned device, const struct srd_catch *wr)
{
    struct decision decision = {.id = wr->id};

    for (unsigned i = 0; i < cluster->fault_count; i++) {
        const struct rule *rule = &cluster->faults[i].rule;
        uint64_t rnr_time =
            rule->time ? rule->time : DEFAULT_RNR_WAITS * cluster->options.timers.rnr_max;
        GError *error = NULL;

        if (!(wr->traps >> i & 1) ||
            (rule->action == ACTION_RNR && !begin_rnr(cluster, wr, cluster->now + rnr_time)))
            continue;
        cluster->faults[i].fired++;
        if (rule->action == ACTION_HOLD)
            decision.hold += rule->time;
        if (rule->action == ACTION_STATUS)
            decision = (struct decision){decision.id, decision.hold, rule->status, rule->is_sent};
        if (rule->action >= ACTION_KILL_PATH)
            act(cluster, rule, device, &error);
        warn_of(error);
    }
    event_queue_add(cluster->events, (struct timed_event){cluster->now + decision.hold, release,
                                                          g_memdup2(&decision, sizeof decision),
                                                          device, .free_subject = g_free});
}

void faults_handle_catches(struct member *member)
{
    struct srd_catch wr;

    while (member->catches >= 0 && recv(member->catches, &wr, sizeof wr, MSG_DONTWAIT) == sizeof wr)
        apply_rules(member->cluster, member->index, &wr);
}
