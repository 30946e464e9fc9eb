/* srd-ref-iut: the reference on the JSON Lines carrier. */
#include "iut/serve.h"

int main(int argc, char **argv)
{
    return serve_as_program(&srdlab_plugin, argc, argv);
}
