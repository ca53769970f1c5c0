/* Fits one mixture to rows that are spread over MPI processes.
 *
 *     mpicc examples/fit_mpi.c $(pkg-config --cflags --libs bellmix) -o fit_mpi
 *     mpiexec -n 4 ./fit_mpi
 *
 * Rank 0 runs the fit. Each pass over the rows is a request that goes to every rank, and the ranks'
 * replies are added up a tree. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "bellmix/bellmix.h"

enum { N_ROWS = 60000 };

static int rank, n_ranks;

static void check(bmx_status status)
{
    if (status != BMX_OK) {
        fprintf(stderr, "rank %d: %s\n", rank, bmx_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void *receive(int from, int *size)
{
    MPI_Status message;
    MPI_Probe(from, 0, MPI_COMM_WORLD, &message);
    MPI_Get_count(&message, MPI_BYTE, size);
    void *bytes = malloc((size_t)*size + 1);
    MPI_Recv(bytes, *size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return bytes;
}

/* The ranks form a binary tree: this one passes the request down, answers for its own rows, and
 * adds its children's replies. An empty request means the end. */
static bmx_status ask(const void *request, size_t size, bmx_reply *reply, void *rows)
{
    const int first = 2 * rank + 1, end = first + 2 < n_ranks ? first + 2 : n_ranks;
    for (int child = first; child < end; child++)
        MPI_Send(request, (int)size, MPI_BYTE, child, 0, MPI_COMM_WORLD);
    if (size > 0)
        check(bmx_answer(request, size, (size_t)rank, rows, NULL, reply));
    for (int child = first, length; size > 0 && child < end; child++) {
        void *part = receive(child, &length);
        check(bmx_reply_add(reply, part, (size_t)length));
        free(part);
    }
    return BMX_OK;
}

static void serve(bmx_rows *rows)
{
    for (int parent = (rank - 1) / 2, size = 1; size > 0;) {
        bmx_reply reply = {0};
        void *request = receive(parent, &size);
        ask(request, (size_t)size, &reply, rows);
        if (size > 0)
            MPI_Send(reply.bytes, (int)reply.size, MPI_BYTE, parent, 0, MPI_COMM_WORLD);
        bmx_reply_clear(&reply);
        free(request);
    }
}

static void lead(bmx_rows *rows)
{
    const bmx_source ranks = {sizeof ranks, (size_t)n_ranks, .ask = ask, .context = rows};
    const bmx_rows all = {.size = sizeof all, .n_columns = 1, .source = &ranks};
    bmx_fit_options options;
    bmx_fit_options_init(&options, sizeof options);
    options.n_components = 2;
    bmx_model *model = NULL;
    check(bmx_fit(&all, &options, NULL, &model, NULL));
    ask(NULL, 0, NULL, rows);

    bmx_parameters fitted = {.size = sizeof fitted};
    check(bmx_model_parameters(model, &fitted));
    for (size_t j = 0; j < fitted.n_components; j++)
        printf("weight %.10f, mean %.10f\n", fitted.weights[j], fitted.means[j]);
    bmx_model_free(model);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &n_ranks);

    /* Each rank draws its own stretch of one long sample, where a real program would read a file.
     */
    static double x[N_ROWS];
    const size_t begin = (size_t)N_ROWS * rank / n_ranks,
                 end = (size_t)N_ROWS * (rank + 1) / n_ranks;
    const bmx_parameters truth = {sizeof truth,
                                  BMX_SPHERICAL,
                                  2,
                                  1,
                                  .weights = (double[]){0.3, 0.7},
                                  .means = (double[]){-2, 4},
                                  .spread = (double[]){1, 1}};
    bmx_model *model = NULL;
    check(bmx_model_create(&truth, &model));
    check(bmx_sample(model, 0, begin, end - begin, x, NULL));
    bmx_model_free(model);

    bmx_rows rows = {.size = sizeof rows, .data = x, .n_rows = end - begin, .n_columns = 1};
    (rank == 0 ? lead : serve)(&rows);
    MPI_Finalize();
    return 0;
}
