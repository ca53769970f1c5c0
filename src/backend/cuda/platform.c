/* The NVIDIA cards, and what is kept for them between calls. */
#include <pthread.h>
#include <stdio.h>

#include "backend/cuda/runtime.h"
#include "core/error.h"

enum {
    MIN_CAPABILITY = 75,
    HOPPER = 9,
    MAX_KEPT = 1 << 30, /* freed bytes that stay in our pool for the next call, */
    KEPT_DIVISOR = 16,  /* and the card's over this at most */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bmx_card cards[BMX_CUDA_MAX_DEVICES];

const char *bmx_cuda_why_none(int *count)
{
    const cudaError_t code = cudaGetDeviceCount(count);
    if (code == cudaSuccess)
        return NULL;
    *count = 0;
    if (code == cudaErrorInsufficientDriver)
        return "no NVIDIA driver is installed, or it is older than this build of bellmix needs";
    if (code == cudaErrorInitializationError)
        return "the driver cannot start, as happens in a child forked after CUDA was used";
    return cudaGetErrorString(code);
}

size_t bmx_gpu_count(void)
{
    int count = 0;
    return bmx_cuda_why_none(&count) ? 1 : bmx_min((size_t)count, BMX_CUDA_MAX_DEVICES);
}

static bool is_recent(const struct cudaDeviceProp *properties)
{
    return 10 * properties->major + properties->minor >= MIN_CAPABILITY;
}

void bmx_gpu_describe(size_t index, bmx_device *device)
{
    int count = 0;
    const char *why = bmx_cuda_why_none(&count);
    struct cudaDeviceProp p = {0};
    if (why) {
        snprintf(device->name, sizeof device->name, "cuda");
        snprintf(device->description, sizeof device->description, "%s", why);
        return;
    }
    device->available = cudaGetDeviceProperties(&p, (int)index) == cudaSuccess && is_recent(&p);
    snprintf(device->name, sizeof device->name, "cuda:%zu", index);
    snprintf(device->description, sizeof device->description, "%.160s, %.1f GiB, sm_%d%d%s", p.name,
             (double)p.totalGlobalMem / (1 << 30), p.major, p.minor,
             device->available ? "" : ": sm_75 or later is needed");
}

static void get_to_know(bmx_cuda *g, bmx_card *card)
{
    struct cudaDeviceProp properties;
    if (!bmx_cuda_succeeds(g, cudaGetDeviceProperties(&properties, g->base.index), "starting"))
        return;
    if (!is_recent(&properties)) {
        g->base.status = bmx_fail(BMX_ERR_DEVICE, "%s is older than sm_75", g->base.name);
        return;
    }
    const struct cudaMemPoolProps pool = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = g->base.index}};
    if (!bmx_cuda_succeeds(g, cudaMemPoolCreate(&card->pool, &pool), "making a memory pool"))
        return;
    card->kept = bmx_min(MAX_KEPT, properties.totalGlobalMem / KEPT_DIVISOR);
    cudaMemPoolSetAttribute(card->pool, cudaMemPoolAttrReleaseThreshold, &card->kept);
    card->memory = properties.totalGlobalMem;
    card->shared_memory = properties.sharedMemPerBlockOptin;
    card->multiprocessors = (size_t)properties.multiProcessorCount;
    /* Later cards run the code built for Hopper too, and most have very little float64. */
    card->float64_tensor_cores = properties.major == HOPPER;
}

void bmx_cuda_find_card(bmx_cuda *g)
{
    bmx_card *card = cards + g->base.index;
    pthread_mutex_lock(&lock);
    if (!card->memory)
        get_to_know(g, card);
    pthread_mutex_unlock(&lock);
    g->card = card;
}
