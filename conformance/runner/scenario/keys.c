#include "keys.h"

#include "common/text.h"
#include "iut/protocol.h"
#include "scenario.h"

#include <string.h>

enum {
    MAX_DEPTH = 1 << 16,
    PERCENT = 100,
};

G_STATIC_ASSERT((int)COMMON_KEY_END <= (int)FIRST_OWN_KEY);

static const struct key_definition common_keys[FIRST_OWN_KEY] = {
    [K_ECN] = {"ecn", IS_NUMBER, ECN_CE},
    [K_PORT] = {"port", IS_NUMBER, UINT16_MAX},
    [K_TIME] = {"time", IS_TIME, SRDLAB_NEVER},
    [K_SIZE] = {"size", IS_NUMBER, MAX_SIZE},
    [K_STATUS] = {"status", IS_NUMBER, UINT8_MAX},
    [K_NUMBER] = {"number", IS_NUMBER, UINT16_MAX},
    [K_WRITTEN] = {"written", IS_NUMBER, UINT32_MAX},
    [K_AH] = {"ah", IS_NUMBER, 1},
    [K_SUCCEEDED] = {"succeeded", IS_NUMBER, UINT64_MAX},
    [K_ARRIVALS] = {"arrivals", IS_NUMBER, UINT64_MAX},
    [K_LOST] = {"lost", IS_NUMBER, UINT64_MAX},
    [K_FAULTS] = {"faults", IS_NUMBER, UINT64_MAX},
    [K_IS] = {"is", IS_NUMBER, UINT8_MAX},
    [K_VALUE] = {"value", IS_NUMBER, UINT64_MAX},
    [K_OFFSET] = {"offset", IS_NUMBER, UINT64_MAX},
    [K_RNR_RETRY] = {"rnr_retry", IS_NUMBER, RNR_FOREVER},
    [K_UNRELIABLE] = {"unreliable", IS_NUMBER, 1},
    [K_UNSOLICITED] = {"unsolicited", IS_NUMBER, 1},
    [K_READABLE] = {"readable", IS_NUMBER, 1},
    [K_WRITABLE] = {"writable", IS_NUMBER, 1},
    [K_COUNT] = {"count", IS_NUMBER, UINT32_MAX},
    [K_MAX_SIZE] = {"max_size", IS_NUMBER, MAX_SIZE},
    [K_DEPTH] = {"depth", IS_NUMBER, MAX_DEPTH},
    [K_BUFFERS] = {"buffers", IS_NUMBER, MAX_DEPTH},
    [K_SKIP] = {"skip", IS_NUMBER, UINT32_MAX},
    [K_TIMES] = {"times", IS_NUMBER, UINT32_MAX},
    [K_PATCH] = {"patch", IS_NUMBER, UINT16_MAX},
    [K_BYTE] = {"byte", IS_NUMBER, UINT8_MAX},
    [K_CRC] = {"crc", IS_NUMBER, UINT32_MAX},
    [K_FLIP] = {"flip", IS_NUMBER, UINT16_MAX},
    [K_CUT] = {"cut", IS_NUMBER, UINT16_MAX},
    [K_PAD] = {"pad", IS_NUMBER, UINT16_MAX},
    [K_BIT] = {"bit", IS_NUMBER, CHAR_BIT - 1},
    [K_INVERT] = {"invert", IS_NUMBER, UINT32_MAX},
    [K_STATELESS] = {"stateless", IS_NUMBER, 1},
    [K_DOMAIN] = {"domain", IS_NUMBER, UINT16_MAX},
    [K_CQ_DEPTH] = {"cq_depth", IS_NUMBER, 1024},
    [K_LOSS] = {"loss", IS_NUMBER, PERCENT},
    [K_DUPLICATE] = {"duplicate", IS_NUMBER, PERCENT},
    [K_MODULO] = {"modulo", IS_NUMBER, UINT16_MAX},
    [K_SECOND] = {"second", IS_NUMBER, 1},
    [K_SIGNED] = {"signed", IS_NUMBER, 1},
    [K_PERCENT] = {"percent", IS_NUMBER, PERCENT},
    [K_FENCE] = {"fence", IS_NUMBER, 1},
    [K_UNIT] = {"unit", IS_TIME, 10 * MILLISECOND},
    [K_JITTER] = {"jitter", IS_TIME, SRDLAB_NEVER},
    [K_WITHIN] = {"within", IS_TIME, SRDLAB_NEVER},
    [K_FOR] = {"for", IS_TIME, SRDLAB_NEVER},
    [K_AFTER] = {"after", IS_TIME, SRDLAB_NEVER},
    [K_EVERY] = {"every", IS_TIME, SRDLAB_NEVER},
    [K_REPOST] = {"repost", IS_TIME, SRDLAB_NEVER},
    [K_DATA] = {"data", IS_BYTES, MAX_LITERAL_SIZE},
    [K_XOR] = {"xor", IS_BYTES, UINT8_MAX},
    [K_OP] = {"op", IS_WORD, 0},
    [K_STATE] = {"state", IS_WORD, 0},
    [K_BUFFER] = {"buffer", IS_WORD, 0},
    [K_SINCE] = {"since", IS_WORD, 0},
    [K_ERROR] = {"error", IS_WORD, 0},
    [K_NAME] = {"name", IS_WORD, 0},
    [K_ON] = {"on", IS_HOST, 0},
    [K_FROM] = {"from", IS_HOST, 0},
    [K_TO] = {"to", IS_HOST, 0},
    [K_QP] = {"qp", IS_QP, 0},
    [K_WR] = {"wr", IS_WR, 0},
    [K_REGION] = {"region", IS_REGION, 0},
    [K_OF] = {"of", IS_PACKET, 0},
    [K_LIKE] = {"like", IS_PACKET, 0},
    [K_COPY] = {"copy", IS_PACKET, 0},
};

struct names {
    const struct vocabulary *words;
    GArray *list;
    GHashTable *indexes; /* by lower-case text */
};

static struct key_definition definition_of(const struct vocabulary *words, unsigned key)
{
    if (key >= MAX_FIELDS)
        return key < FIRST_OWN_KEY ? common_keys[key] : words->own_keys[key];
    struct field field = words->field(key);

    return (struct key_definition){field.name, IS_NUMBER, field.max};
}

const char *key_name(const struct vocabulary *words, unsigned key)
{
    return definition_of(words, key).name;
}

enum sort key_sort(const struct vocabulary *words, unsigned key)
{
    return definition_of(words, key).sort;
}

uint64_t key_max(const struct vocabulary *words, unsigned key)
{
    return definition_of(words, key).max;
}

const char *const *key_choices(unsigned key)
{
    if (key == K_STATE || key == K_BUFFER)
        return key == K_STATE ? protocol_state_names : protocol_buffer_names;
    if (key == K_SINCE || key == K_ERROR)
        return key == K_SINCE ? clock_origin_names : socket_error_names;
    return key == K_OP ? stream_op_names : NULL;
}

unsigned key_named(const struct vocabulary *words, const char *name)
{
    unsigned key = 0;

    while (key < KEY_END && !(key_name(words, key) && text_is(name, key_name(words, key))))
        key++;
    return key;
}

bool key_is_in(const struct vocabulary *words, unsigned key, const char *list)
{
    const char *name = key_name(words, key);
    size_t length = name ? strlen(name) : 0;

    for (const char *at = list; name && (at = strstr(at, name)); at++) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    }
    return false;
}

const char *sort_phrase(enum sort sort)
{
    static const char *const phrases[] = {
        "a number", "a time",   "bytes", "ranges",   "a word",       "a host",
        "a QP",     "a region", "a WR",  "a packet", "a completion", "a wrap",
    };

    return phrases[sort];
}

struct names *names_new(const struct vocabulary *words)
{
    struct names *names = g_new(struct names, 1);

    names->words = words;
    names->list = g_array_new(false, false, sizeof(struct name));
    names->indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return names;
}

const struct vocabulary *names_words(const struct names *names)
{
    return names->words;
}

void names_free(struct names *names)
{
    g_array_unref(names->list);
    g_hash_table_unref(names->indexes);
    g_free(names);
}

unsigned names_count(const struct names *names)
{
    return names->list->len;
}

const struct name *names_at(const struct names *names, unsigned index)
{
    return AT(names->list, struct name, index);
}

unsigned names_find(const struct names *names, const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    const unsigned *index = g_hash_table_lookup(names->indexes, lower);

    return index ? *index : NO_NAME;
}

unsigned names_bind(struct names *names, const char *text, enum sort sort, unsigned about,
                    GError **error)
{
    unsigned index = names_find(names, text);

    if (!g_ascii_isalpha(*text) || text[strspn(text, NAME_CHARACTERS)] != '\0') {
        fail(error, "'%s' is not a name: a letter, then letters, digits or _", text);
        return NO_NAME;
    }
    if (expression_reserves(names->words, text)) {
        fail(error, "'%s' has a meaning already, and cannot be a name", text);
        return NO_NAME;
    }
    if (index == NO_NAME) {
        struct name name = {g_ascii_strdown(text, -1), sort, about};

        index = names->list->len;
        g_array_append_val(names->list, name);
        g_hash_table_insert(names->indexes, name.text, g_memdup2(&index, sizeof index));
        return index;
    }
    struct name *name = AT(names->list, struct name, index);

    if (name->sort != sort || sort == IS_HOST) {
        fail(error, "'%s' is %s already", text, sort_phrase(name->sort));
        return NO_NAME;
    }
    name->about = about;
    return index;
}

bool about_has_field(const struct vocabulary *words, unsigned about, unsigned key)
{
    if (about == 0 || key >= MAX_FIELDS || !key_name(words, key))
        return false;
    for (unsigned type = 1; about == ABOUT_DATA && type < MAX_PACKET_TYPES; type++) {
        if (words->is_data(type) && words->has_field(type, key))
            return true;
    }
    return about == ABOUT_PACKET || (about < MAX_PACKET_TYPES && words->has_field(about, key));
}

bool name_has_member(const struct vocabulary *words, const struct name *name, unsigned key)
{
    switch (name->sort) {
    case IS_HOST:
        return key_is_in(words, key, "number succeeded window arrivals lost faults");
    case IS_QP:
        return key_is_in(words, key, "number qkey");
    case IS_REGION:
        return key_is_in(words, key, "address rkey size data");
    case IS_WR:
        return key_is_in(words, key, "address rkey size time data");
    case IS_EVENT:
        return key_is_in(words, key, "status size time data");
    case IS_WRAP:
        return key == K_TIME;
    default:
        return key_is_in(words, key, "port ecn size time data") ||
               about_has_field(words, name->about, key);
    }
}
