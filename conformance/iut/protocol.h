/* The adapter protocol's names, and its messages as JSON: spec/adapter.md as a table. */
#ifndef IUT_PROTOCOL_H
#define IUT_PROTOCOL_H

#include "common/error.h"
#include "common/json.h"

#include <srdlab/iut.h>

enum {
    PROTOCOL_MAX_LINE = 64 << 20,
    PROTOCOL_MAX_EVENTS = 1 << 16,
    PROTOCOL_MAX_VALUES = 1 << 21, /* of JSON, in a line */
};

const char *protocol_op_name(enum srdlab_op op);

/* Whether it posts a WR to a send queue. */
static inline bool protocol_is_post(enum srdlab_op op)
{
    return op == SRDLAB_SEND || op == SRDLAB_WRITE || op == SRDLAB_READ || op == SRDLAB_ATOMIC;
}

/* By bit of enum srdlab_capability; ends with NULL. */
extern const char *const protocol_capability_names[];

/* By enum srdlab_qp_state and enum srdlab_buffer; they end with NULL. */
extern const char *const protocol_state_names[];
extern const char *const protocol_buffer_names[];

/* With every optional member absent. */
struct srdlab_request protocol_blank_request(enum srdlab_op op);
struct srdlab_reply protocol_blank_reply(void);

/* Copies an event of an IUT with those capabilities. An older plugin's struct is shorter. */
struct srdlab_event protocol_copy_event(const struct srdlab_event *event, uint64_t capabilities);

/* Strings in the results are made valid. A reply's `events` are the caller's to add. */
json_t *protocol_write_request(const struct srdlab_request *request);
json_t *protocol_write_reply(enum srdlab_op op, const struct srdlab_reply *reply);
json_t *protocol_write_event(const struct srdlab_event *event);
json_t *protocol_write_capabilities(uint64_t bits);

/* The results point into the JSON, and into GBytes that these add to `keep`. Errors name the
 * member. Reading a reply calls its `emit` for each event. */
bool protocol_read_request(const json_t *json, struct srdlab_request *request, GPtrArray *keep,
                           GError **error);
bool protocol_read_reply(const json_t *json, enum srdlab_op op, struct srdlab_reply *reply,
                         GPtrArray *keep, GError **error);

/* Makes an error of the reply's `error`. Its message goes on from "the IUT". */
bool protocol_fail_as_refused(const struct srdlab_reply *reply, enum error_code code,
                              GError **error);

/* A JSON string from bytes of any kind. */
json_t *protocol_text(const char *text);

#endif
