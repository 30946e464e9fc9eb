#include "serve.h"

#include "common/json.h"
#include "protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct served {
    const struct srdlab_plugin *plugin;
    void *instance;
    uint64_t capabilities; /* of its `hello` */
    json_t *events;        /* of the current reply */
};

static void collect(struct srdlab_reply *reply, const struct srdlab_event *event)
{
    const struct served *served = reply->owner;
    struct srdlab_event copy = protocol_copy_event(event, served->capabilities);

    /* One too many is enough for the runner to see a flood. */
    if (json_array_size(served->events) <= PROTOCOL_MAX_EVENTS)
        json_array_append_new(served->events, protocol_write_event(&copy));
}

static json_t *answer(struct served *served, const char *line, size_t size)
{
    json_error_t problem;
    g_autoptr(GError) error = NULL;
    bool is_within_limits = json_check_extent(line, size, PROTOCOL_MAX_VALUES, &error);
    g_autoptr(json_t) json = is_within_limits ? json_loadb(line, size, 0, &problem) : NULL;
    g_autoptr(json_t) events = json_array();
    g_autoptr(GPtrArray) keep = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    struct srdlab_request request;
    struct srdlab_reply reply = protocol_blank_reply();

    if (!json || !protocol_read_request(json, &request, keep, &error))
        return json_pack("{so}", "error", protocol_text(error ? error->message : problem.text));
    reply.emit = collect;
    reply.owner = served;
    served->events = events;
    served->plugin->call(served->instance, &request, &reply);
    if (request.op == SRDLAB_HELLO)
        served->capabilities = reply.capabilities;
    json_t *result = protocol_write_reply(request.op, &reply);

    if (json_array_size(events) > 0)
        json_object_set(result, "events", events);
    return result;
}

/* False at the end of the input, and once the line is too long. */
static bool read_line(GString *line)
{
    int byte = 0;

    g_string_truncate(line, 0);
    while (line->len <= PROTOCOL_MAX_LINE && byte != '\n' && (byte = getc_unlocked(stdin)) != EOF)
        g_string_append_c(line, (char)byte);
    return line->len > 0 && line->len <= PROTOCOL_MAX_LINE;
}

int serve(const struct srdlab_plugin *plugin)
{
    return serve_with_work(plugin, NULL);
}

int serve_with_work(const struct srdlab_plugin *plugin, void (*work)(int replies))
{
    FILE *replies = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    g_autoptr(GString) line = g_string_new(NULL);

    if (!replies || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        perror("standard output");
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    void *instance = plugin->open();
    struct served served = {plugin, instance, 0, NULL};

    while (instance) {
        if (work)
            work(fileno(replies));
        if (!read_line(line))
            break;
        g_autoptr(json_t) reply = answer(&served, line->str, line->len);
        g_autofree char *text = json_dumps(reply, JSON_COMPACT);

        if (fprintf(replies, "%s\n", text) < 0 || fflush(replies) != 0)
            break;
    }
    bool was_flooded = line->len > PROTOCOL_MAX_LINE;

    if (was_flooded)
        g_printerr("a request has at most %d MiB\n", PROTOCOL_MAX_LINE >> 20);
    if (instance)
        plugin->close(instance);
    else
        g_printerr("the plugin's open() gave NULL\n");
    return fclose(replies) == 0 && instance && !was_flooded ? 0 : 2;
}

int serve_as_program(const struct srdlab_plugin *plugin, int argc, char **argv)
{
    if (argc == 1)
        return serve(plugin);
    (void)fprintf(stderr,
                  "%s takes no arguments. It speaks srdlab's adapter protocol on its standard\n"
                  "input and output; 'srdlab run' starts it.\n",
                  argv[0]);
    return 2;
}
