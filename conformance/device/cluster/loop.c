/* The cluster's loop.
 *
 * EFA's doorbells are plain memory, so they have to be polled. Programs spin while they wait, and
 * may have every processor. So the loop never spins: it sleeps between looks, very briefly while
 * there is work and longer the longer there has been none. */
#include "internal.h"

#include "common/monotonic.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_LOOK (12 * MICROSECOND)
#define LONGEST_LOOK (4 * MILLISECOND)
#define SHORTEST_SLEEP (3 * MICROSECOND)
#define LONGEST_SLEEP (3600 * SECOND)
#define SHORTEST_SLICE (100 * MICROSECOND)
#define REFRESH_INTERVAL (100 * MILLISECOND)
/* Of the time by which a round takes longer than planned, the clock counts no more than this. */
#define LONGEST_ROUND (2 * MILLISECOND)

enum {
    IDLE_TIME_PER_LOOK = 16,
    EVENTS_AT_A_TIME = 16,
};

/* The first version of the kernel's struct sched_attr, whose header clashes with libc's. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice;
    uint64_t unused[2];
};

struct loop {
    struct cluster *cluster;
    uint64_t real_time; /* when the cluster's clock was last moved */
    uint64_t active_at;
    uint64_t refresh_at; /* when sysfs is to be brought up to date, or NEVER */
    uint64_t packets_shown;
    bool has_ended;
};

void loop_watch(const struct cluster *cluster, int descriptor, enum watch watch, unsigned member)
{
    if (descriptor >= 0)
        epoll_ctl(cluster->epoll, EPOLL_CTL_ADD, descriptor,
                  &(struct epoll_event){EPOLLIN, {.u32 = member * WATCHES + watch}});
}

/* Since Linux 6.12, a thread that wakes takes the processor from one with a longer slice. */
static void ask_to_wake_promptly(void)
{
    struct scheduling attributes = {
        .size = sizeof attributes,
        .policy = SCHED_OTHER,
        .nice = getpriority(PRIO_PROCESS, 0),
        .slice = SHORTEST_SLICE,
    };

    prctl(PR_SET_TIMERSLACK, 1);
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* A stop or a long wait for the processor must not make peers seem dead to each other. */
static void move_clock(struct loop *loop, uint64_t planned)
{
    uint64_t real_time = monotonic_now();
    uint64_t elapsed = real_time - loop->real_time;

    loop->cluster->now +=
        time_since(planned, elapsed) > LONGEST_ROUND ? planned + LONGEST_ROUND : elapsed;
    loop->real_time = real_time;
}

static void handle_event(struct loop *loop, uint32_t data)
{
    struct cluster *cluster = loop->cluster;
    struct member *member = &cluster->members[data / WATCHES];
    enum watch watch = data % WATCHES;

    loop->has_ended |= watch == WATCH_END;
    if (watch == WATCH_CONTROL)
        control_serve_one(cluster);
    else if (watch == WATCH_UNMAPS)
        efa_driver_take_unmaps(cluster->driver);
    else if (watch == WATCH_DEVICE)
        member_serve(member);
    else if (watch == WATCH_NODE)
        efa_node_serve(member->node);
    else if (watch == WATCH_CATCHES)
        faults_handle_catches(member);
}

static void handle_events(struct loop *loop)
{
    struct epoll_event events[EVENTS_AT_A_TIME];
    int count = epoll_wait(loop->cluster->epoll, events, EVENTS_AT_A_TIME, 0);

    for (int i = 0; i < count; i++)
        handle_event(loop, events[i].data.u32);
    loop->active_at = loop->cluster->now;
}

static void take_work(struct loop *loop, struct member *member)
{
    struct cluster *cluster = loop->cluster;

    if (member->device) {
        device_wake(member->device);
        device_post_wrs(member->device);
    }
    if (member->card && efa_card_post_receives(member->card) + efa_card_post_sends(member->card))
        loop->active_at = cluster->now;
    cluster->network->send(cluster->network, member->index);
}

/* Returns when the member next needs a look. */
static uint64_t deliver_completions(struct loop *loop, struct member *member)
{
    uint64_t now = loop->cluster->now;

    if (member->card && efa_card_deliver_completions(member->card))
        loop->active_at = now;
    if (member->device && !device_deliver_completions(member->device))
        return now;
    if (!member->card || !efa_card_has_queues(member->card))
        return NEVER;
    return now + CLAMP((now - loop->active_at) / IDLE_TIME_PER_LOOK, SHORTEST_LOOK, LONGEST_LOOK);
}

/* This is for programs that read sysfs without srdlab's library, which asks for itself. */
static void refresh_sysfs(struct loop *loop)
{
    struct cluster *cluster = loop->cluster;

    if (loop->refresh_at == NEVER && cluster->driver && cluster->packets != loop->packets_shown)
        loop->refresh_at = cluster->now + REFRESH_INTERVAL;
    if (cluster->now < loop->refresh_at)
        return;
    for (unsigned i = 0; i < cluster->options.devices; i++)
        efa_node_refresh(cluster->members[i].node);
    loop->packets_shown = cluster->packets;
    loop->refresh_at = NEVER;
}

/* Returns when the next round is due. */
static uint64_t run_round(struct loop *loop, bool has_events)
{
    struct cluster *cluster = loop->cluster;
    struct cluster_network *network = cluster->network;
    uint64_t next = NEVER;

    network->run(network, cluster->now);
    if (has_events)
        handle_events(loop);
    while (event_queue_next(cluster->events) <= cluster->now)
        event_queue_run_next(cluster->events);
    for (unsigned i = 0; i < cluster->options.devices; i++)
        take_work(loop, &cluster->members[i]);
    for (unsigned i = 0; i < cluster->options.devices; i++) {
        uint64_t look = deliver_completions(loop, &cluster->members[i]);

        next = MIN(next, look);
    }
    refresh_sysfs(loop);
    next = MIN(next, MIN(loop->refresh_at, event_queue_next(cluster->events)));
    return MIN(next, network->next(network));
}

void cluster_run(struct cluster *cluster, int until)
{
    struct loop loop = {cluster, monotonic_now(), cluster->now, .refresh_at = NEVER};
    bool has_events = false;

    ask_to_wake_promptly();
    loop_watch(cluster, until, WATCH_END, 0);
    for (;;) {
        uint64_t next = run_round(&loop, has_events);
        uint64_t planned = MIN(time_since(cluster->now, next), LONGEST_SLEEP);

        if (loop.has_ended)
            return;
        /* The sleep counts from now, so that a program on this processor gets all of it. */
        has_events = monotonic_wait(&cluster->epoll, 1,
                                    planned < SHORTEST_SLEEP ? 0 : monotonic_now() + planned);
        move_clock(&loop, planned);
    }
}
