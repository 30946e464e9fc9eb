#include "futexes.h"

#include "clocks.h"
#include "signals.h"
#include "tracee.h"
#include "waits.h"

#include <errno.h>
#include <linux/futex.h>

enum {
    /* The fields of FUTEX_WAKE_OP's last argument. */
    OPERATION_SHIFT = 28,
    COMPARISON_SHIFT = 24,
    OPERAND_SHIFT = 12,
    CODE_MASK = 7,
    NUMBER_SIGN = 1 << 11,
    WORD_BITS = 32,
};

static bool is_shared(const struct thread *thread)
{
    return !(thread->call.args[1] & FUTEX_PRIVATE_FLAG);
}

static int64_t end_wait(struct thread *thread, enum wake_cause cause)
{
    if (cause == WAKE_SIGNAL)
        return thread->wait.deadline == NEVER ? signals_restartable_result(thread) : -EINTR;
    return cause == WAKE_TIMEOUT ? -ETIMEDOUT : 0;
}

/* Gives 0 if the word has that value, or else the call's result. */
static int64_t compare_word(const struct thread *thread, uint64_t address, uint64_t value)
{
    uint32_t word;

    if (!tracee_read(thread, address, &word, sizeof word))
        return -EFAULT;
    return word == (uint32_t)value ? 0 : -EAGAIN;
}

static int64_t begin_wait(struct thread *thread, bool has_bits)
{
    const uint64_t *args = thread->call.args;
    clockid_t clock = args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    struct wait wait = {
        end_wait,
        .futex = args[0],
        .futex_value = (uint32_t)args[2],
        .futex_bits = has_bits ? (uint32_t)args[5] : FUTEX_BITSET_MATCH_ANY,
        .futex_ticket = thread->supervisor->futex_tickets++,
        .futex_is_shared = is_shared(thread),
    };
    int64_t error = has_bits ? clocks_read_deadline(thread, args[3], clock, &wait.deadline)
                             : clocks_read_timeout(thread, args[3], &wait.deadline);

    error = error ? error : compare_word(thread, args[0], args[2]);
    return error ? error : wait_begin(thread, wait);
}

static bool is_waiter(const struct thread *thread)
{
    return thread->state == THREAD_WAITING && thread->wait.futex && !thread->wait.is_woken;
}

/* The first in line in the caller's own process, or NULL. */
static struct thread *first_waiter(const struct thread *caller, uint64_t address, uint32_t bits)
{
    const GPtrArray *threads = caller->supervisor->threads;
    struct thread *first = NULL;

    for (guint i = 0; i < threads->len; i++) {
        struct thread *thread = threads->pdata[i];

        if (is_waiter(thread) && thread->process == caller->process &&
            thread->wait.futex == address && thread->wait.futex_bits & bits &&
            (!first || thread->wait.futex_ticket < first->wait.futex_ticket))
            first = thread;
    }
    return first;
}

/* Another process may have the word at any address. So all its waiters for shared words are woken
 * that have the same offset in a page, as a waiter has to allow for. */
static int64_t wake_other_processes(const struct thread *caller, uint64_t address)
{
    const uint64_t smallest_page = 4096;
    const GPtrArray *threads = caller->supervisor->threads;
    int64_t woken = 0;

    for (guint i = 0; i < threads->len; i++) {
        struct thread *thread = threads->pdata[i];

        if (is_waiter(thread) && thread->process != caller->process &&
            thread->wait.futex_is_shared && (thread->wait.futex - address) % smallest_page == 0) {
            thread->wait.is_woken = true;
            woken++;
        }
    }
    return woken;
}

static int64_t wake(const struct thread *caller, uint64_t address, uint64_t most, uint32_t bits)
{
    int64_t woken = 0;
    struct thread *waiter;

    while (woken < (int)most && (waiter = first_waiter(caller, address, bits))) {
        waiter->wait.is_woken = true;
        woken++;
    }
    if (is_shared(caller))
        woken += wake_other_processes(caller, address);
    return MIN(woken, (int)most);
}

static int64_t requeue(const struct thread *caller)
{
    const uint64_t *args = caller->call.args;
    int64_t woken = wake(caller, args[0], args[2], FUTEX_BITSET_MATCH_ANY);
    int64_t moved = 0;
    struct thread *waiter;

    while (moved < (int)args[3] && args[4] != args[0] &&
           (waiter = first_waiter(caller, args[0], FUTEX_BITSET_MATCH_ANY))) {
        waiter->wait.futex = args[4];
        moved++;
    }
    return woken + moved;
}

static int32_t signed_number(uint32_t field)
{
    return (int32_t)(field % (2 * NUMBER_SIGN) ^ NUMBER_SIGN) - NUMBER_SIGN;
}

static int64_t wake_and_operate(const struct thread *caller)
{
    const uint64_t *args = caller->call.args;
    uint32_t code = (uint32_t)args[5];
    uint32_t operand = (uint32_t)signed_number(code >> OPERAND_SHIFT);
    int32_t bound = signed_number(code);
    int32_t old;

    if (code >> OPERATION_SHIFT & FUTEX_OP_OPARG_SHIFT)
        operand = 1U << operand % WORD_BITS;
    if (!tracee_read(caller, args[4], &old, sizeof old))
        return -EFAULT;
    uint32_t word = (uint32_t)old;
    /* In the order of FUTEX_OP_SET and so on, and of FUTEX_OP_CMP_EQ and so on. */
    const uint32_t results[CODE_MASK + 1] = {operand, word + operand, word | operand,
                                             word & ~operand, word ^ operand};
    const bool holds[CODE_MASK + 1] = {old == bound, old != bound,  (old < bound),
                                       old <= bound, (old > bound), old >= bound};

    tracee_write(caller, args[4], &results[code >> OPERATION_SHIFT & CODE_MASK], sizeof word);
    int64_t woken = wake(caller, args[0], args[2], FUTEX_BITSET_MATCH_ANY);

    if (holds[code >> COMPARISON_SHIFT & CODE_MASK])
        woken += wake(caller, args[4], args[3], FUTEX_BITSET_MATCH_ANY);
    return woken;
}

int64_t on_futex(struct thread *thread)
{
    const uint64_t *args = thread->call.args;
    int64_t error;

    switch ((int)args[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
        return begin_wait(thread, false);
    case FUTEX_WAIT_BITSET:
        return begin_wait(thread, true);
    case FUTEX_WAKE:
        return wake(thread, args[0], args[2], FUTEX_BITSET_MATCH_ANY);
    case FUTEX_WAKE_BITSET:
        return wake(thread, args[0], args[2], (uint32_t)args[5]);
    case FUTEX_REQUEUE:
        return requeue(thread);
    case FUTEX_CMP_REQUEUE:
        error = compare_word(thread, args[0], args[5]);
        return error ? error : requeue(thread);
    case FUTEX_WAKE_OP:
        return wake_and_operate(thread);
    default: /* a lock with priority inheritance, which stays the kernel's */
        thread->blocks_in_kernel = true;
        return CALL_PROCEEDS;
    }
}

void futexes_wake_changed(struct supervisor *supervisor)
{
    for (guint i = 0; i < supervisor->threads->len; i++) {
        struct thread *thread = supervisor->threads->pdata[i];

        if (is_waiter(thread) && thread->wait.futex_is_shared &&
            compare_word(thread, thread->wait.futex, thread->wait.futex_value) != 0)
            thread->wait.is_woken = true;
    }
}
