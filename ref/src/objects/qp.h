/* Creates and destroys queue pairs, and changes their states. */
#ifndef SRD_OBJECTS_QP_H
#define SRD_OBJECTS_QP_H

#include "transport/queues.h"

/* Frees a QP that has been destroyed, once no completion refers to it. */
void srd_qp_free_if_done(struct srd_qp *qp);

#endif
