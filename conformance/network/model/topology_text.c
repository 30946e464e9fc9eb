#include "topology_text.h"

#include "common/text.h"

#include <string.h>

#define LOWEST_RATE UINT64_C(1000000)
#define HIGHEST_RATE UINT64_C(10000000000000)
#define DEFAULT_RATE UINT64_C(10000000000)

enum {
    MAX_K = 16,
    MAX_QUEUE = 1000000000,
    DEFAULT_QUEUE = 1000000,
    /* `heal` returns to what `topology` says, so that has no faults. */
    LASTING_SETTINGS = PORT_RATE | PORT_DELAY | PORT_QUEUE | PORT_ECN,
};

/* What follows "key=" in the word, or NULL. */
static const char *value_of(const char *word, const char *key)
{
    size_t length = strlen(key);
    bool matches = word && g_ascii_strncasecmp(word, key, length) == 0 && word[length] == '=';

    return matches ? word + length + 1 : NULL;
}

static bool parse_rate(const char *text, struct port_settings *settings, GError **error)
{
    return (units_rate(text, &settings->rate, NULL) && settings->rate >= LOWEST_RATE &&
            settings->rate <= HIGHEST_RATE) ||
           fail(error, "'rate' takes a rate from 1mbit to 10tbit");
}

static bool parse_delay(const char *text, struct port_settings *settings, GError **error)
{
    return (units_time(text, 0, &settings->delay, NULL) && settings->delay <= SECOND) ||
           fail(error, "'delay' takes a time of up to 1s, such as 2us");
}

static bool parse_queue(const char *text, struct port_settings *settings, GError **error)
{
    return units_count(text, MAX_QUEUE, &settings->queue, NULL) ||
           fail(error, "'queue' takes a number of bytes from 0 to %d", MAX_QUEUE);
}

static bool parse_ecn(const char *text, struct port_settings *settings, GError **error)
{
    const char *dots = strstr(text, "..");
    g_autofree char *first = g_strndup(text, dots ? (size_t)(dots - text) : strlen(text));

    settings->ecn_min = settings->ecn_max = 0;
    return text_is(text, "off") ||
           (units_count(first, MAX_QUEUE, &settings->ecn_min, NULL) &&
            units_count(dots ? dots + 2 : first, MAX_QUEUE, &settings->ecn_max, NULL) &&
            settings->ecn_max >= MAX(settings->ecn_min, 1)) ||
           fail(error,
                "'ecn' takes off, a number of bytes from 1 to %d, or a rising range of them such "
                "as 30000..90000",
                MAX_QUEUE);
}

static bool parse_loss(const char *text, struct port_settings *settings, GError **error)
{
    return units_probability(text, &settings->loss, error);
}

static const struct setting {
    const char *key;
    enum port_setting which;
    bool (*parse)(const char *text, struct port_settings *settings, GError **error);
} settings[] = {
    {"rate", PORT_RATE, parse_rate},    {"delay", PORT_DELAY, parse_delay},
    {"queue", PORT_QUEUE, parse_queue}, {"ecn", PORT_ECN, parse_ecn},
    {"loss", PORT_LOSS, parse_loss},    {0},
};

static bool parse_setting(const char *word, unsigned allowed, struct port_change *change,
                          GError **error)
{
    const struct setting *setting = settings;
    bool is_state = text_is(word, "up") || text_is(word, "down");

    while (setting->key && !value_of(word, setting->key))
        setting++;
    unsigned which = is_state ? PORT_STATE : setting->which;

    if (!(which & allowed))
        return fail(error, "'%.60s' has no meaning here; the settings are rate=, delay=, queue=%s",
                    word, allowed & PORT_STATE ? ", ecn=, loss=, up and down" : " and ecn=");
    if (change->which & which)
        return fail(error, "'%s' is given twice", is_state ? "up' or 'down" : setting->key);
    change->which |= which;
    if (setting->key)
        return setting->parse(value_of(word, setting->key), &change->settings, error);
    change->settings.is_down = text_is(word, "down");
    return true;
}

static bool parse_settings(char **words, unsigned allowed, struct port_change *change,
                           GError **error)
{
    for (; *words; words++) {
        if (!parse_setting(*words, allowed, change, error))
            return false;
    }
    return true;
}

/* Takes "key=N" off the front of the words. Returns 0 unless N is from 1 to `most`. */
static unsigned take_size(char ***words, const char *key, unsigned most)
{
    const char *text = value_of(**words, key);
    uint64_t size = 0;

    if (text && units_count(text, most, &size, NULL))
        ++*words;
    return (unsigned)size;
}

static bool take_leaf_spine(char ***words, unsigned hosts, struct topology *topology,
                            GError **error)
{
    unsigned leaves = take_size(words, "leaves", TOPOLOGY_MAX_LEAVES);
    unsigned spines = take_size(words, "spines", TOPOLOGY_MAX_SPINES);

    if (leaves == 0 || spines == 0)
        return fail(error,
                    "after 'leaf-spine' come leaves=N, from 1 to %d, and spines=N, from 1 to %d",
                    TOPOLOGY_MAX_LEAVES, TOPOLOGY_MAX_SPINES);
    *topology = topology_leaf_spine(leaves, spines, hosts);
    return true;
}

static bool take_fat_tree(char ***words, unsigned hosts, struct topology *topology, GError **error)
{
    unsigned k = take_size(words, "k", MAX_K);

    if (k == 0 || k % 2 != 0)
        return fail(error, "after 'fat-tree' comes k=N, an even number from 2 to %d", MAX_K);
    *topology = topology_fat_tree(k, hosts);
    unsigned room = topology->nodes[TIER_LEAF] * topology->leaf_hosts;

    return hosts <= room ||
           fail(error, "a fat tree with k=%u has room for %u hosts, and there are %u", k, room,
                hosts);
}

bool topology_is_switch_name(const char *word, struct topology_node *node)
{
    for (enum tier tier = TIER_LEAF; tier < TIERS; tier++) {
        size_t length = strlen(tier_names[tier]);
        guint64 index;

        if (g_ascii_strncasecmp(word, tier_names[tier], length) == 0 &&
            g_ascii_string_to_unsigned(word + length, 10, 0, G_MAXUINT, &index, NULL)) {
            *node = (struct topology_node){tier, (unsigned)index};
            return true;
        }
    }
    return false;
}

struct topology *topology_read(char **words, unsigned hosts, struct port_settings *initial,
                               GError **error)
{
    struct port_change change = {.settings = {DEFAULT_RATE, MICROSECOND, .queue = DEFAULT_QUEUE}};
    bool is_fat_tree = text_is(*words, "fat-tree");

    if (!is_fat_tree && !text_is(*words, "leaf-spine")) {
        fail(error, "after 'topology' comes leaf-spine or fat-tree");
        return NULL;
    }
    words++;
    g_autofree struct topology *topology = g_new0(struct topology, 1);

    if (!(is_fat_tree ? take_fat_tree : take_leaf_spine)(&words, hosts, topology, error) ||
        !parse_settings(words, LASTING_SETTINGS, &change, error))
        return NULL;
    *initial = change.settings;
    return g_steal_pointer(&topology);
}

bool topology_read_node(const struct topology_names *names, const char *word,
                        struct topology_node *node, GError **error)
{
    *node = (struct topology_node){TIER_HOST, names->find_host(names->context, word)};
    if (node->index < names->topology->nodes[TIER_HOST])
        return true;
    if (strcmp(word, "*") == 0) {
        *node = TOPOLOGY_ANY_NODE;
        return true;
    }
    if (!topology_is_switch_name(word, node))
        return fail(error, "'%.60s' is not a host, a switch such as leaf0, or *", word);
    const char *tier = tier_names[node->tier];
    unsigned count = names->topology->nodes[node->tier];

    if (count == 0)
        return fail(error, "a leaf-spine network has no cores");
    return node->index < count ||
           fail(error, "there is no '%.60s'; the last is %s%u", word, tier, count - 1);
}

bool topology_read_change(const struct topology_names *names, char **words,
                          struct port_change *change, GError **error)
{
    const char *keyword = change->is_both_ways ? "link" : "port";

    if (!names->topology)
        return fail(error, "'%s' needs a 'topology'", keyword);
    if (g_strv_length(words) < 3)
        return fail(error, "'%s' takes two ends and settings, as in '%s leaf0 spine1 down'",
                    keyword, keyword);
    if (!topology_read_node(names, words[0], &change->ports.from, error) ||
        !topology_read_node(names, words[1], &change->ports.to, error))
        return false;
    if (!topology_has_port(names->topology, change->ports))
        return fail(error, "no link joins '%.60s' and '%.60s'", words[0], words[1]);
    return parse_settings(words + 2, LASTING_SETTINGS | PORT_LOSS | PORT_STATE, change, error);
}
