/* Makes a scenario of a fuzzer's text, by leaving out the lines that are wrong. */
#include "parser.h"

struct salvage {
    struct parser parser;
    GString *kept;
};

static bool take_line(void *context, unsigned line, char **words, GError **error)
{
    struct salvage *salvage = context;
    struct parser *parser = &salvage->parser;
    struct scenario *scenario = parser->scenario;
    guint steps = scenario->statements->len;
    unsigned nesting = parser->nesting;
    uint64_t needs = scenario->capabilities;

    (void)error;
    if (parser_take_line(parser, line, words, NULL)) {
        for (; *words; words++)
            g_string_append_c(g_string_append(salvage->kept, *words), words[1] ? ' ' : '\n');
        return true;
    }
    g_array_set_size(scenario->statements, steps);
    parser->nesting = nesting;
    scenario->capabilities = needs;
    /* A header that failed may have changed the scenario, unless it was refused for being late. */
    return parser->has_steps;
}

struct scenario *scenario_salvage(const char *text, uint64_t capabilities, GString *kept)
{
    struct salvage salvage = {parser_begin("input", NULL), kept};

    salvage.parser.forbidden = ~capabilities;
    return parser_end(&salvage.parser, text_each_line("input", text, take_line, &salvage, NULL),
                      NULL);
}
