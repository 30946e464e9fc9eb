/* The way out of the data path: from the descriptors in a QP's rings to the engine's WRs. */
#ifndef EFA_POST_H
#define EFA_POST_H

#include "objects.h"

/* Both return whether they took any descriptor. */
bool post_sends(struct efa_qp *qp);
bool post_receives(struct efa_qp *qp);

#endif
