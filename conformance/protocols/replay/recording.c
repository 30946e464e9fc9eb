#include "recording.h"

#include "protocols/roce/replay/recording.h"
#include "protocols/srd/replay/replay.h"

/* It has one of the two. */
struct recording {
    struct flow *srd;
    struct roce_recording *roce;
};

struct recording *recording_load(char *const *paths, const struct selectors *selectors,
                                 GPtrArray *warnings, GError **error)
{
    struct pass *pass = pass_open(&(struct pass_options){paths, .selectors = selectors}, error);

    if (!pass)
        return NULL;
    struct recording *recording = g_new0(struct recording, 1);
    struct flow_loader *srd = flow_loader_new(pass);
    struct roce_recording *roce = roce_recording_new(pass);
    struct listener *listeners[] = {&flow_loader_scan(srd)->listener, &roce->scan->listener, NULL};
    bool is_read = pass_run(pass, listeners, error);

    if (is_read && flow_loader_scan(srd)->found == 0 && roce->scan->found > 0) {
        is_read = roce_recording_finish(roce, error);
        input_copy_warnings(pass->input, warnings);
        recording->roce = g_steal_pointer(&roce);
    } else if (is_read) {
        recording->srd = flow_loader_finish(srd, selectors, warnings, error);
        is_read = recording->srd != NULL;
    }
    g_clear_pointer(&roce, roce_recording_free);
    flow_loader_free(srd);
    pass_free(pass);
    if (!is_read)
        recording_free(g_steal_pointer(&recording));
    return recording;
}

void recording_free(struct recording *recording)
{
    g_clear_pointer(&recording->srd, flow_free);
    g_clear_pointer(&recording->roce, roce_recording_free);
    g_free(recording);
}

bool recording_busiest_device(const struct recording *recording, bool as_sender,
                              struct srdlab_address *device)
{
    return recording->srd && flow_busiest_device(recording->srd, as_sender, NULL, device);
}

char *recording_compile(const struct recording *recording, bool as_sender,
                        const struct srdlab_address *device)
{
    struct srdlab_address chosen;

    if (recording->roce)
        return roce_replay(recording->roce, as_sender, device);
    if (!flow_busiest_device(recording->srd, as_sender, device, &chosen))
        return NULL;
    return as_sender ? replay_to_sender(recording->srd, &chosen)
                     : replay_to_receiver(recording->srd, &chosen);
}

const char *recording_needs(const struct recording *recording)
{
    return recording->roce ? "RoCE request that begins a message" : "OPEN, data or UD packet";
}
