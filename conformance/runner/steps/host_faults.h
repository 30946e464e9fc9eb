/* The steps that act on the host of a supervised program: on its clocks and on its sockets. */
#ifndef STEPS_HOST_FAULTS_H
#define STEPS_HOST_FAULTS_H

#include "script.h"

/* `leap` */
void host_leap_clocks(struct script *script);

/* `fault send`, `fault receive` and `fault off` */
void host_fail_sockets(struct script *script);

#endif
