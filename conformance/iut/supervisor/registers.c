#include "registers.h"

#include "tracee.h"

#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#ifdef __x86_64__
#define PC rip
#define SP rsp
#define RESULT rax
#define NUMBER rax
#define FIRST rdi
#define SECOND_ARGUMENT rsi
#define THIRD rdx
#define SYSCALL_INSTRUCTION 0x050FL
#else
#define PC pc
#define SP sp
#define RESULT regs[0]
#define NUMBER regs[8]
#define FIRST regs[0]
#define SECOND_ARGUMENT regs[1]
#define THIRD regs[2]
#define SYSCALL_INSTRUCTION 0xD4000001L
#endif

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
};

static bool get_registers(pid_t tid, struct user_regs_struct *registers)
{
    struct iovec set = {registers, sizeof *registers};

    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0 &&
           set.iov_len == sizeof *registers;
}

static void set_registers(pid_t tid, struct user_regs_struct *registers)
{
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers});
}

uint64_t registers_stack_pointer(pid_t tid)
{
    struct user_regs_struct registers = {0};

    return get_registers(tid, &registers) ? registers.SP : 0;
}

int64_t registers_result(pid_t tid)
{
    struct user_regs_struct registers = {0};

    return get_registers(tid, &registers) ? (int64_t)registers.RESULT : -1;
}

/* Runs it to the start or the end of a system call. A signal is kept for later, and an exit is left
 * for whoever reaps the thread. */
static void run_to_call(struct thread *thread)
{
    siginfo_t stop = {0};

    while (ptrace(PTRACE_SYSCALL, thread->tid, 0, 0) == 0 &&
           waitid(P_PID, (id_t)thread->tid, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) == 0 &&
           stop.si_code == CLD_TRAPPED && stop.si_status != SYSCALL_STOP)
        thread->stop_signal = stop.si_status;
    waitid(P_PID, (id_t)thread->tid, &stop, WSTOPPED | WNOHANG | __WALL);
}

int64_t registers_call_after_exec(struct thread *thread, long number, const uint64_t args[3])
{
    struct user_regs_struct saved = {0};

    run_to_call(thread);
    get_registers(thread->tid, &saved);
    struct user_regs_struct changed = saved;
    long instructions = ptrace(PTRACE_PEEKTEXT, thread->tid, saved.PC, 0);

    changed.NUMBER = (uint64_t)number;
    changed.FIRST = args[0];
    changed.SECOND_ARGUMENT = args[1];
    changed.THIRD = args[2];
    ptrace(PTRACE_POKETEXT, thread->tid, saved.PC, SYSCALL_INSTRUCTION);
    set_registers(thread->tid, &changed);
    run_to_call(thread);
    run_to_call(thread);
    int64_t result = registers_result(thread->tid);

    ptrace(PTRACE_POKETEXT, thread->tid, saved.PC, instructions);
    set_registers(thread->tid, &saved);
    return result;
}

#ifdef __x86_64__

void registers_trap_cycle_counter(void)
{
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
}

static bool is_at(const struct thread *thread, uint64_t address, const char *instruction)
{
    char code[sizeof(uint32_t)] = {0};

    return tracee_read(thread, address, code, strlen(instruction)) &&
           strcmp(code, instruction) == 0;
}

bool registers_emulate_cycle_counter(const struct thread *thread, uint64_t value)
{
    static const char rdtsc[] = "\x0F\x31";
    static const char rdtscp[] = "\x0F\x01\xF9";
    struct user_regs_struct registers = {0};

    get_registers(thread->tid, &registers);
    if (is_at(thread, registers.rip, rdtscp)) {
        registers.rcx = 0;
        registers.rip += strlen(rdtscp);
    } else if (is_at(thread, registers.rip, rdtsc)) {
        registers.rip += strlen(rdtsc);
    } else {
        return false;
    }
    registers.rax = (uint32_t)value;
    registers.rdx = value / ((uint64_t)UINT32_MAX + 1);
    set_registers(thread->tid, &registers);
    return true;
}

#else /* Linux gives no way to trap CNTVCT_EL0 */

void registers_trap_cycle_counter(void)
{
}

bool registers_emulate_cycle_counter(const struct thread *thread, uint64_t value)
{
    (void)thread;
    (void)value;
    return false;
}

#endif
