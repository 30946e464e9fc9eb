#include "guest_clock.h"

#include "bench/sample/sample.h"

#include <string.h>

/* Adds up the numbers that follow the first colon, in the lines that have `word`. */
static uint64_t sum_lines(const char *path, const char *word)
{
    g_autofree char *text = NULL;
    uint64_t sum = 0;

    if (!g_file_get_contents(path, &text, NULL, NULL) || !strstr(text, word))
        sample_fail("%s has no '%s'; this runs only under qemu-guest", path, word);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

    for (char **line = lines; *line; line++) {
        const char *colon = strchr(*line, ':');

        if (colon && strstr(*line, word))
            sum += g_ascii_strtoull(colon + 1, NULL, 10);
    }
    return sum;
}

uint64_t guest_idle_time(void)
{
    return sum_lines("/proc/timer_list", ".idle_sleeptime");
}

uint64_t guest_host_answers(void)
{
    return sum_lines("/proc/interrupts", "virtio");
}
