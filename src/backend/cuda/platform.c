/* The NVIDIA cards, and what is kept for them between calls. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/runtime.h"
#include "core/error.h"
#include "core/system.h"

enum {
    MIN_CAPABILITY = 75,
    HOPPER = 9,
    MAX_KEPT = 1 << 30, /* freed bytes that stay in our pool for the next call, */
    KEPT_DIVISOR = 16,  /* and the card's over this at most */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bmx_card cards[BMX_CUDA_MAX_DEVICES];

static pthread_once_t found_context_calls = PTHREAD_ONCE_INIT;
static int (*get_context)(void **), (*set_context)(void *);

const char *bmx_cuda_explain(cudaError_t code)
{
    if (code == cudaErrorInsufficientDriver)
        return "no NVIDIA driver is installed, or it is older than this build of bellmix needs";
    if (code == cudaErrorInitializationError)
        return "the driver cannot start, most likely because " BMX_FORKED;
    return cudaGetErrorString(code);
}

const char *bmx_cuda_why_none(int *count)
{
    const cudaError_t code = cudaGetDeviceCount(count);
    *count = code == cudaSuccess ? *count : 0;
    return code == cudaSuccess ? NULL : bmx_cuda_explain(code);
}

/* These are the driver's calls. The runtime's cudaSetDevice() would make a context, of about half a
 * gigabyte, on a device that the caller had only by default. */
static void find_context_calls(void)
{
    const char *why = NULL;
    get_context = (int (*)(void **))bmx_load_function("libcuda.so.1", "cuCtxGetCurrent", &why);
    set_context = (int (*)(void *))bmx_load_function("libcuda.so.1", "cuCtxSetCurrent", &why);
}

void *bmx_cuda_context(void)
{
    void *context = NULL;
    pthread_once(&found_context_calls, find_context_calls);
    return get_context && get_context(&context) == 0 ? context : NULL;
}

void bmx_cuda_restore(void *context)
{
    if (set_context)
        set_context(context);
}

size_t bmx_gpu_count(void)
{
    int count = 0;
    return bmx_cuda_why_none(&count) ? 1 : bmx_min((size_t)count, BMX_CUDA_MAX_DEVICES);
}

/* Null if the card can run this build's kernels. Machine code runs on later cards of its major
 * version. PTX runs on any later card, but needs a driver as recent as the compiler. Code for an
 * architecture such as 90a runs on that one alone. */
static const char *why_unfit(const struct cudaDeviceProp *card)
{
    const long own = 10 * card->major + card->minor;
    if (own < MIN_CAPABILITY)
        return "sm_75 or later is needed";
    bool has_ptx = false;
    for (char *at = BMX_CUDA_ARCHITECTURES; *at; at += strcspn(at, " "), at += *at == ' ') {
        const long built = strtol(at, &at, 10); /* 0 for a name such as "native" */
        if (*at == 'a' && built && built != own)
            continue;
        at += *at == 'a';
        if (!built || (built / 10 == own / 10 && built <= own && strncmp(at, "-virtual", 8) != 0))
            return NULL;
        has_ptx |= built <= own && strncmp(at, "-real", 5) != 0;
    }
    int driver = 0;
    cudaDriverGetVersion(&driver);
    return !has_ptx ? "this build has no code for it; build bellmix on this machine"
           : driver < CUDART_VERSION ? "its driver is too old for this build's PTX; update it, or "
                                       "build bellmix on this machine"
                                     : NULL;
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
    const cudaError_t code = cudaGetDeviceProperties(&p, (int)index);
    why = code == cudaSuccess ? why_unfit(&p) : bmx_cuda_explain(code);
    device->available = !why;
    snprintf(device->name, sizeof device->name, "cuda:%zu", index);
    snprintf(device->description, sizeof device->description, "%.64s, %.1f GiB, sm_%d%d%s%s",
             p.name, (double)p.totalGlobalMem / (1 << 30), p.major, p.minor, why ? ": " : "",
             why ? why : "");
}

static void make_pool(bmx_cuda *g, bmx_card *card, size_t memory)
{
    const char *allowed = getenv("BELLMIX_CUDA_POOL");
    int supported = 0;
    cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, g->base.index);
    if (!supported || (allowed && strcmp(allowed, "0") == 0))
        return;
    const struct cudaMemPoolProps pool = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = g->base.index}};
    card->kept = bmx_min(MAX_KEPT, memory / KEPT_DIVISOR);
    if (bmx_cuda_succeeds(g, cudaMemPoolCreate(&card->pool, &pool), "making a memory pool"))
        cudaMemPoolSetAttribute(card->pool, cudaMemPoolAttrReleaseThreshold, &card->kept);
}

static void get_to_know(bmx_cuda *g, bmx_card *card)
{
    struct cudaDeviceProp properties;
    if (!bmx_cuda_succeeds(g, cudaGetDeviceProperties(&properties, g->base.index), "starting"))
        return;
    const char *why = why_unfit(&properties);
    if (why)
        g->base.status = bmx_fail(BMX_ERR_DEVICE, "cannot use %s: %s", g->base.name, why);
    const bmx_cuda_code code = why ? BMX_OTHER_CODE : bmx_cuda_find_code(g);
    if (g->base.status == BMX_OK)
        make_pool(g, card, properties.totalGlobalMem);
    if (g->base.status != BMX_OK)
        return;
    card->memory = properties.totalGlobalMem;
    card->shared_memory = properties.sharedMemPerBlockOptin;
    card->multiprocessors = (size_t)properties.multiProcessorCount;
    /* Later cards run the code built for Hopper too, and most have very little float64. */
    card->float64_tensor_cores = properties.major == HOPPER && code != BMX_OTHER_CODE;
    card->warpgroups = code == BMX_SM_90A_CODE;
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
