/* The environment of a device that works on its own process's memory. */
#ifndef SRD_PROCESS_ENV_H
#define SRD_PROCESS_ENV_H

#include <srd/srd.h>

extern const struct srd_env srd_process_env;

#endif
