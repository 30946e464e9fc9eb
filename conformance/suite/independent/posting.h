/* The local checks of a send WR, and its start. */
#ifndef POSTING_H
#define POSTING_H

#include "work.h"

/* False if the QP cannot take another send WR now. */
bool posting_has_room(const struct qp *qp);

/* Copies `wanted`, and owns its bytes. */
void posting_post(const struct work *wanted);

/* Starts the WRs that were posted in SQD. */
void posting_release_held(struct qp *qp);

#endif
