/* What the parts of the scenario parser share. Each function that takes `words` gets those after
 * the keyword that led to it. */
#ifndef SCENARIO_PARSER_H
#define SCENARIO_PARSER_H

#include "common/text.h"
#include "scenario.h"

struct parser {
    struct scenario *scenario;
    const char *const *folders; /* NULL if it may read no file */
    const struct requirement *rule;
    unsigned line; /* that is being parsed */
    bool is_lenient;
    bool has_steps;
    bool has_paths;     /* there was a `paths` statement */
    uint64_t forbidden; /* capabilities that no step may use */
    unsigned open_repeats[MAX_NESTING];
    unsigned nesting;
    GError **error;
};

static inline const struct vocabulary *parser_words(const struct parser *parser)
{
    return parser->scenario->protocol->words;
}

/* A parser of an empty scenario. */
struct parser parser_begin(const char *file, const char *const *folders);
text_line_fn parser_take_line;

/* Gives the scenario, or frees it and gives NULL. */
struct scenario *parser_end(struct parser *parser, bool is_sound, GError **error);

/* Whether the line is one that sets the test up rather than being a step of it. */
bool header_has(const char *keyword);
bool header_parse(struct parser *parser, const char *keyword, char **words);

/* Binds the hosts of a scenario that names none, unless there are hosts already. */
void header_settle_hosts(struct parser *parser);

/* Whether the hosts have distinct addresses of the right IP version. */
bool header_check_addresses(const struct parser *parser, GError **error);

/* For netem, trace, pathmtu and heal. */
bool network_parse(struct parser *parser, struct statement *statement, char **words);

/* For topology, attach, link and port. */
bool topology_parse(struct parser *parser, char **words);
bool topology_parse_attach(struct parser *parser, char **words);
bool topology_parse_link(struct parser *parser, struct statement *statement, char **words);
bool topology_parse_port(struct parser *parser, struct statement *statement, char **words);

/* A step that is a verb, perhaps a subject, and "key=value" arguments. `words` has the verb. */
bool form_parse(struct parser *parser, struct statement *statement, char **words);

bool argument_parse(struct parser *parser, const char *word, struct argument *argument);
void argument_clear(void *argument);

/* An expression that must be a time, or must not. */
struct expression *value_parse(struct parser *parser, const char *text, bool is_time);

#endif
