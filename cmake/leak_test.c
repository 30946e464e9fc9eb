/* CTest expects this program to fail. If it passes, leaks in the real tests go unnoticed too. */
#include <criterion/criterion.h>
#include <stdlib.h>

static void *volatile latest;

Test(canary, leaks)
{
    for (int i = 0; i < 100; i++)
        latest = malloc(100);
    cr_expect_not_null(latest);
}
