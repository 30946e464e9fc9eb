/* srd-ref-iut: the reference's adapter as a program that speaks JSON Lines. */
#include "iut/serve.h"

int main(int argc, char **argv)
{
    return serve_as_program(&srdlab_plugin, argc, argv);
}
