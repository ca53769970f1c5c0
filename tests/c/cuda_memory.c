/* The caller's CUDA memory and stream. */
#include <cuda_runtime_api.h>
#include <semaphore.h>

#include "device_tensors.h"

static sem_t gate;

static void *new_buffer(size_t bytes)
{
    void *buffer = NULL;
    assert_false(cudaMalloc(&buffer, bytes));
    return buffer;
}

static void free_buffer(void *buffer)
{
    cudaFree(buffer);
}

static void write_later(void *buffer, const void *from, size_t bytes)
{
    assert_false(cudaMemcpyAsync(buffer, from, bytes, cudaMemcpyHostToDevice, compute.queue));
}

static void read_now(void *to, void *buffer, size_t bytes)
{
    assert_false(cudaMemcpyAsync(to, buffer, bytes, cudaMemcpyDeviceToHost, compute.queue));
    assert_false(cudaStreamSynchronize(compute.queue));
}

static void wait_at_gate(void *semaphore)
{
    sem_wait(semaphore);
}

static void hold_queue(void)
{
    assert_false(cudaLaunchHostFunc(compute.queue, wait_at_gate, &gate));
}

static void release_queue(void)
{
    sem_post(&gate);
}

static void host_memory_is_refused(void **state)
{
    (void)state;
    int64_t labels[8];
    check_unfit_buffer(labels, "labels is not memory of cuda:0");
    check_unfit_tensor(labels, 1, "out is not memory of cuda:0");
}

int main(void)
{
    cudaStream_t stream;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
        return SKIPPED;
    sem_init(&gate, 0, 0);
    compute.device = "cuda";
    compute.queue = stream;
    const struct CMUnitTest tests[] = {cmocka_unit_test(evaluation_is_only_enqueued),
                                       cmocka_unit_test(a_fit_reads_rows_on_the_device),
                                       cmocka_unit_test(host_memory_is_refused),
                                       DEVICE_TENSOR_TESTS};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
