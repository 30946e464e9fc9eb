/* The `answer` step: rules by which the scripted hosts reply to packets, whenever those come. */
#ifndef SRD_ANSWERS_H
#define SRD_ANSWERS_H

#include "runner/steps/script.h"

struct answers *answers_new(void);
void answers_free(struct answers *answers);

void answers_add(struct script *script);
void answers_off(struct script *script);

/* Anything that the IUT did. */
void answers_observe(struct script *script, struct record *record);

#endif
