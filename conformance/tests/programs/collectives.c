/* An MPI job that checks what its collectives bring, at sizes for each of libfabric's protocols. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank;
static int ranks;

static int value_of(int from, int to, int index)
{
    return from * 1000003 + to * 10007 + index;
}

static long count_wrong(int count, int *sent, int *got)
{
    long wrong = 0;

    for (int i = 0; i < ranks * count; i++)
        sent[i] = value_of(rank, i / count, i % count);
    MPI_Alltoall(sent, count, MPI_INT, got, count, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < ranks * count; i++)
        wrong += got[i] != value_of(i / count, rank, i % count);
    MPI_Allreduce(sent, got, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        wrong += got[i] != value_of(ranks * (ranks - 1) / 2, 0, ranks * i);
    MPI_Bcast(sent, count, MPI_INT, ranks - 1, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        wrong += sent[i] != value_of(ranks - 1, 0, i);
    return wrong;
}

int main(int argc, char **argv)
{
    enum {
        LARGEST = 1 << 16
    };
    long wrong = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *sent = calloc((size_t)ranks * LARGEST, sizeof *sent);
    int *got = calloc((size_t)ranks * LARGEST, sizeof *got);

    for (int count = 1; count <= LARGEST; count *= 16)
        wrong += count_wrong(count, sent, got);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d of %d: %ld wrong\n", rank, ranks, wrong);
    free(sent);
    free(got);
    MPI_Finalize();
    return wrong != 0;
}
