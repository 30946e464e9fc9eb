/* Stands in for a fuzzing engine: runs the target once on each file. */
#include "support/fuzz.h"

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *text = NULL;
        gsize size;

        if (!g_file_get_contents(argv[i], &text, &size, &error)) {
            g_printerr("%s\n", error->message);
            return 2;
        }
        /* Without the zero at its end, so that a sanitizer sees a read past it. */
        g_autofree uint8_t *data = g_memdup2(text, size);

        g_printerr("Running: %s\n", argv[i]);
        LLVMFuzzerTestOneInput(data ? data : (const uint8_t *)"", size);
    }
    return 0;
}
