/* What the ranks' cores can do together. Compile with -O2 -march=native.
 *
 * Usage: machine_limits arithmetic|memory
 * Prints {"seconds": s, "figure": n}: the best time for n fused multiply-adds, or for n bytes
 * read and written, over all ranks.
 */
#define _DEFAULT_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined __AVX512F__
enum { WIDTH = 8 };
#elif defined __AVX__
enum { WIDTH = 4 };
#else
enum { WIDTH = 2 };
#endif

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double))));

/* Enough independent sums to hide the latency of two units, and far more bytes than a cache. */
enum { SUMS = 12, ROUNDS = 1 << 22, BYTES = 1 << 28, HUGE_PAGE = 2 << 20, REPEATS = 7 };

static double multiply_and_add(vector *data) {
    vector sums[SUMS];
    const vector factor = data[SUMS], term = data[SUMS + 1];
    memcpy(sums, data, sizeof sums);
    for (long round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 12
        for (int sum = 0; sum < SUMS; sum++) sums[sum] = sums[sum] * factor + term;
    }
    memcpy(data, sums, sizeof sums);
    return (double)ROUNDS * SUMS * WIDTH;
}

/* In place, as the passes work. */
static double read_and_write(vector *data) {
    for (size_t at = 0; at < BYTES / sizeof(vector); at++) data[at] += data[at];
    return 2.0 * BYTES;
}

int main(int count, char **arguments) {
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    vector *data = aligned_alloc(HUGE_PAGE, BYTES);
    if (count != 2 || !data) MPI_Abort(MPI_COMM_WORLD, 2);
    madvise(data, BYTES, MADV_HUGEPAGE);
    memset(data, 0, BYTES);

    double (*volatile work)(vector *) =
        strcmp(arguments[1], "memory") == 0 ? read_and_write : multiply_and_add;
    double best = 1e300, done = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        done = ranks * work(data);
        MPI_Barrier(MPI_COMM_WORLD);
        const double seconds = MPI_Wtime() - start;
        if (seconds < best) best = seconds;
    }
    if (rank == 0) printf("{\"seconds\": %g, \"figure\": %g}\n", best, done);
    return MPI_Finalize();
}
