/* How 'srdlab exec' tells the verbs library where the devices are. */
#ifndef VERBS_VARIABLES_H
#define VERBS_VARIABLES_H

/* The folder with a socket for each device, named by its number, and with "sys". */
#define CLUSTER_VARIABLE "SRDLAB_RACK"
#define COUNT_VARIABLE "SRDLAB_DEVICE_COUNT"

/* Which of them a process sees: numbers with commas between them, or this word. By default, all. */
#define CHOICE_VARIABLE "SRDLAB_DEVICE"
#define CHOICE_BY_RANK "rank"

#endif
