/* The steps that change the fabric. */
#include "parser.h"

#include <string.h>

static bool parse_host_link(struct parser *parser, struct fabric_location *place, char ***words)
{
    const struct scenario *scenario = parser->scenario;
    const char *keyword = *(*words)++;
    const char *host = **words ? *(*words)++ : "";
    unsigned index = names_find(scenario->names, host);

    place->part = text_is(keyword, "uplink") ? FABRIC_UPLINK : FABRIC_DOWNLINK;
    if (strcmp(host, "*") == 0)
        return true;
    place->index = (int)index;
    return index < scenario->hosts || fail(parser->error, "'%s' takes a host, or *", keyword);
}

static bool parse_trace(struct parser *parser, struct statement *statement, char **words)
{
    if (!words[0] || words[1] || !parser->folders)
        return fail(parser->error, "'trace' takes one file, in double quotes if it has spaces");
    size_t length = strlen(words[0]);
    size_t quotes = words[0][0] == '"' && words[0][length - 1] == '"';
    g_autofree char *file = g_strndup(words[0] + quotes, length - 2 * quotes);
    g_autofree char *path = g_strdup(file);

    for (const char *const *folder = parser->folders; *folder && !g_path_is_absolute(file);
         folder++) {
        g_free(path);
        path = g_build_filename(*folder, file, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            break;
    }
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(parser->error, "there is no trace '%s' beside the scenario or in the suite",
                    file);
    struct trace *trace = g_hash_table_lookup(parser->scenario->traces, path);

    if (!trace && (trace = trace_load(path, parser->error)))
        g_hash_table_insert(parser->scenario->traces, g_steal_pointer(&path), trace);
    statement->trace = trace;
    return trace != NULL;
}

/* A topology takes the place of the paths. A trace for all of them acts before its first port. */
static bool parse_paths(struct parser *parser, struct statement *statement, char ***words)
{
    struct fabric_location *place = &statement->place;

    if (!fabric_parse_path(words, parser->scenario->paths, place, parser->error))
        return false;
    return !parser->scenario->topology ||
           (statement->verb == DO_TRACE && place->index == FABRIC_EVERY) ||
           fail(parser->error,
                "a topology has no numbered routes to impair; use 'link' or 'port', or "
                "'netem' on an uplink or a downlink");
}

bool network_parse(struct parser *parser, struct statement *statement, char **words)
{
    struct fabric_location *place = &statement->place;

    if (!parser->scenario->has_network)
        return fail(parser->error, "only a scenario with 'hosts' has a network to change");
    *place = (struct fabric_location){FABRIC_PATHS, FABRIC_EVERY, FABRIC_EVERY};
    if (statement->verb == DO_HEAL)
        return !*words || fail(parser->error, "'heal' takes nothing");
    if (statement->verb == DO_PATH_MTU) {
        if (!words[0] || words[1])
            return fail(parser->error, "'pathmtu' takes one number");
        statement->left = value_parse(parser, words[0], false);
        return statement->left != NULL;
    }
    if (statement->verb == DO_TRACE)
        return parse_paths(parser, statement, &words) && parse_trace(parser, statement, words);
    bool is_host_link = text_is(*words, "uplink") || text_is(*words, "downlink");

    if (!(is_host_link ? parse_host_link(parser, place, &words)
                       : parse_paths(parser, statement, &words)))
        return false;
    statement->netem = g_new(struct netem, 1);
    return netem_parse(words, statement->netem, parser->error);
}
