/* A plugin that says hello, and on its first packet does what the variable MISBEHAVING names. */
#include <srdlab/iut.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int instance;

static void *open_instance(void)
{
    return &instance;
}

static void close_instance(void *self)
{
    (void)self;
}

static void misbehave(const char *how, struct srdlab_reply *reply)
{
    const struct srdlab_event event = {SRDLAB_SENT, .source_port = 1};

    (void)fprintf(stderr, "about to %s\n", how);
    if (strcmp(how, "crash") == 0)
        (void)raise(SIGABRT);
    if (strcmp(how, "exit") == 0)
        exit(0);
    while (strcmp(how, "hang") == 0)
        pause();
    for (int i = 0; i < 70000; i++)
        reply->emit(reply, &event);
}

static void call(void *self, const struct srdlab_request *request, struct srdlab_reply *reply)
{
    const char *how = getenv("MISBEHAVING");

    (void)self;
    reply->protocol = SRDLAB_PROTOCOL;
    reply->name = "misbehaving";
    reply->timers = (struct srdlab_timers){2000000000, 4000000000, 1000000, 0, 10000, 10000, 0};
    reply->now = request->until;
    if (request->op == SRDLAB_PACKET && how)
        misbehave(how, reply);
}

const struct srdlab_plugin srdlab_plugin = {SRDLAB_PROTOCOL, open_instance, call, close_instance};
