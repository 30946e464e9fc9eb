/* srd-ref-iut: the reference on the JSON Lines carrier. */
#include "iut/serve.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc == 1)
        return serve(&srdlab_plugin);
    (void)fprintf(stderr,
                  "%s takes no arguments. It speaks srdlab's adapter protocol on its standard\n"
                  "input and output; 'srdlab run' starts it.\n",
                  argv[0]);
    return 2;
}
