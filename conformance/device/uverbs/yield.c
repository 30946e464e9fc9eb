#include "yield.h"

#include "context.h"
#include "iut/preload/take_over.h"

#include <link.h>
#include <sched.h>
#include <string.h>

enum {
    LOCKS_PER_LOOK = 32,
};

static struct library {
    const char *name;
    _Atomic uintptr_t start;
    _Atomic uintptr_t size;
} libraries[] = {{.name = "/libefa"}, {.name = "/libfabric"}};

#define LIBRARIES_END (libraries + sizeof libraries / sizeof *libraries)

static int note_library(struct dl_phdr_info *loaded, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (struct library *library = libraries; library < LIBRARIES_END; library++) {
        for (unsigned i = 0; strstr(loaded->dlpi_name, library->name) && i < loaded->dlpi_phnum;
             i++) {
            const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];

            if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
                library->start = loaded->dlpi_addr + segment->p_vaddr;
                library->size = segment->p_memsz;
            }
        }
    }
    return 0;
}

void yield_find_libraries(void)
{
    dl_iterate_phdr(note_library, NULL);
}

static uint32_t progress_of_all_cards(void)
{
    uint32_t sum = 0;

    for (const struct context *context = context_first(); context; context = context->next)
        sum += context->page->progress;
    return sum;
}

static void count_lock(const void *caller)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) uint32_t locks, last_progress;
    const struct library *library = libraries;

    while (library < LIBRARIES_END && (uintptr_t)caller - library->start >= library->size)
        library++;
    if (library == LIBRARIES_END || ++locks % LOCKS_PER_LOOK != 0)
        return;
    uint32_t progress = progress_of_all_cards();

    if (progress == last_progress)
        sched_yield();
    last_progress = progress;
}

TAKE_OVER(int, pthread_spin_lock, pthread_spinlock_t *lock)
{
    count_lock(__builtin_return_address(0));
    return REAL(pthread_spin_lock)(lock);
}

TAKE_OVER(int, pthread_mutex_lock, pthread_mutex_t *lock)
{
    count_lock(__builtin_return_address(0));
    return REAL(pthread_mutex_lock)(lock);
}
