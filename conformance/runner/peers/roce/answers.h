/* The step `answer`. The scripted peer is then a well-behaved responder, to which only the requests
 * that a rule takes get through. */
#ifndef ROCE_ANSWERS_H
#define ROCE_ANSWERS_H

#include "connections.h"

void roce_answers_add(struct script *script);
void roce_answers_off(struct script *script);
void roce_answers_clear(struct roce_peers *peers);

/* A request from the IUT. */
void roce_answers_observe(struct script *script, struct record *request);

#endif
