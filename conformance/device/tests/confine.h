/* Seccomp filters that stand in for a stricter system. They last, and children inherit them. */
#ifndef DEVICE_TESTS_CONFINE_H
#define DEVICE_TESTS_CONFINE_H

/* As Yama does to a process that is no ancestor. */
void confine_deny_process_vm(void);

/* As where /proc is not mounted: no file opens for both reading and writing. */
void confine_deny_proc_mem(void);

/* As a container's default profile does. */
void confine_deny_namespaces(void);

#endif
