/* All that depends on the processor, which is x86-64 or aarch64. The thread is stopped by ptrace.
 */
#ifndef SUPERVISOR_REGISTERS_H
#define SUPERVISOR_REGISTERS_H

#include "state.h"

#include <linux/audit.h>

#ifdef __x86_64__
#define REGISTERS_AUDIT_ARCH AUDIT_ARCH_X86_64
#else
#define REGISTERS_AUDIT_ARCH AUDIT_ARCH_AARCH64
#endif

/* 0 for a thread of a 32-bit program. */
uint64_t registers_stack_pointer(pid_t tid);

/* Of the system call that has just returned. */
int64_t registers_result(pid_t tid);

/* Has a thread that is stopped in an exec make a system call before the program starts. */
int64_t registers_call_after_exec(struct thread *thread, long number, const uint64_t args[3]);

/* Makes this process and its children fault on reading the cycle counter, where that can be done.
 */
void registers_trap_cycle_counter(void);

/* If that is why the thread has a SIGSEGV, this gives it the value and steps over the instruction.
 */
bool registers_emulate_cycle_counter(const struct thread *thread, uint64_t value);

#endif
