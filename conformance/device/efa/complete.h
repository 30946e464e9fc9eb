/* The way back of the data path: from the engine's completions to a CQ's ring and its channel. */
#ifndef EFA_COMPLETE_H
#define EFA_COMPLETE_H

#include "objects.h"

enum {
    /* A receive on a UD QP begins with room for a routing header, which EFA leaves unwritten. */
    GRH_SIZE = 40,
    GENERATION_SHIFT = 16,
};

/* The id that a WR has in the engine. */
static inline uint64_t complete_id_of(const struct efa_qp *qp, uint16_t request_id)
{
    return (uint64_t)qp->generation << GENERATION_SHIFT | request_id;
}

/* Call it for each WR that is taken from the queue. */
void complete_note_reuse(const struct efa_queue *queue, uint16_t request_id);

/* Returns whether it wrote any completion. */
bool complete_from_engine(struct efa_cq *cq);

/* Fails a WR that the engine has not seen. Returns false if the CQ has no room for that yet. */
bool complete_with_error(const struct efa_qp *qp, enum srd_opcode opcode, uint16_t request_id,
                         enum srd_status status);

#endif
