/* Hopper's products of float16 matrices, which four warps start together and which then run beside
 * them. They reach the tensor cores' peak, where multiply_tile() reaches about 60% of it. The host
 * launches no kernel that uses them unless has_warpgroups(). */
#ifndef BMX_CUDA_WARPGROUP_CUH
#define BMX_CUDA_WARPGROUP_CUH

#include "backend/cuda/screen.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WARPGROUP_ASM(...) asm volatile(__VA_ARGS__)
#else
#define WARPGROUP_ASM(...) __trap()
#endif

/* A lane's word of four 8 x 8 matrices, where multiply_tile() would read one uint4 from `tile`. */
FUNCTION uint32_t &operand_word(const bmx_task &t, uint4 *tile, uint32_t lane, uint32_t matrix)
{
    return ((uint32_t *)tile)[t.by_warpgroups ? 32 * matrix + lane : 4 * lane + matrix];
}

FUNCTION uint32_t shared_address(const void *place)
{
    return (uint32_t)__cvta_generic_to_shared(place);
}

/* Describes operands in shared memory: eight tiles that lie `pitch` uint4 apart, each of which
 * starts with two 8 x 8 matrices. Adding n to it moves them on by n uint4. */
FUNCTION uint64_t describe_operands(const uint4 *first, uint64_t pitch)
{
    return shared_address(first) >> 4 & 0x3fff | 8 << 16 | pitch << 32;
}

/* Starts what eight calls of multiply_tile() do in each warp, the first four for `low`. Unless it
 * `adds`, the product replaces what they held. */
FUNCTION void start_product(float low[4][4], float high[4][4], const uint32_t a[4], uint64_t b,
                            bool adds)
{
#define TILE(c) "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
    WARPGROUP_ASM("{.reg .pred adds; setp.ne.b32 adds, %37, 0;"
                  "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
                  "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,"
                  "%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, {%32,%33,%34,%35}, %36, "
                  "adds, 1, 1, 0;}"
                  : TILE(low[0]), TILE(low[1]), TILE(low[2]), TILE(low[3]), TILE(high[0]),
                    TILE(high[1]), TILE(high[2]), TILE(high[3])
                  : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"((uint32_t)adds));
#undef TILE
}

constexpr uint32_t TURN_STAGES = 4;

/* For a block of two warpgroups, which both go through `count` stages of operands. One multiplies
 * while the other uses its products, so the tensor cores stay busy. The copy engine brings in the
 * stages, since threads that did so would take time from both.
 *
 * A stage has PIECES of SIZE uint4, and source(stage, piece) says where one comes from. */
template <uint32_t PIECES, uint32_t SIZE, typename Source>
struct turns {
    uint4 *stages;
    uint32_t count;
    Source source;
    uint32_t arrivals; /* the address of a barrier for each stage, in shared memory */

    __device__ uint4 *stage(uint32_t i) const
    {
        return stages + i % TURN_STAGES * PIECES * SIZE;
    }

    __device__ uint32_t arrival(uint32_t i) const
    {
        return arrivals + i % TURN_STAGES * sizeof(uint64_t);
    }

    __device__ void make_barrier(uint32_t i) const
    {
        WARPGROUP_ASM("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(arrival(i)) : "memory");
        WARPGROUP_ASM("fence.proxy.async.shared::cta;" ::: "memory");
    }

    __device__ void copy(uint32_t i) const
    {
        if (THREAD > 0 || i >= count)
            return;
        WARPGROUP_ASM("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(arrival(i)),
                      "n"(PIECES * SIZE * 16)
                      : "memory");
        UNROLL
        for (uint32_t piece = 0; piece < PIECES; piece++)
            WARPGROUP_ASM("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                          "[%0], [%1], %2, [%3];" ::"r"(shared_address(stage(i) + piece * SIZE)),
                          "l"(source(i, piece)), "n"(SIZE * 16), "r"(arrival(i))
                          : "memory");
    }

    __device__ void await(uint32_t i) const
    {
        WARPGROUP_ASM(
            "{.reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
            "@!done bra again;}" ::"r"(arrival(i)),
            "r"(i / TURN_STAGES % 2)
            : "memory");
    }

    /* A barrier that the two warpgroups reach from different places. */
    static __device__ void pass()
    {
        asm volatile("barrier.sync 1, %0;" ::"n"(BAND_ROWS) : "memory");
    }

    /* multiply(b) starts the products with the operands that b describes, and use(i) follows. */
    template <typename Multiply, typename Use>
    __device__ void take(uint32_t pitch, Multiply multiply, Use use) const
    {
        const bool second = uniform_warp() >= BMX_WARPS;
        if (second)
            pass();
        UNROLL_BY(1)
        for (uint32_t i = 0; i < count; i++) {
            await(i);
            pass();
            WARPGROUP_ASM("wgmma.fence.sync.aligned;" ::: "memory");
            multiply(describe_operands(stage(i), pitch));
            WARPGROUP_ASM("wgmma.commit_group.sync.aligned;" ::: "memory");
            pass();
            WARPGROUP_ASM("wgmma.wait_group.sync.aligned 0;" ::: "memory");
            use(i);
            /* The second warpgroup has ended the stage before this one. */
            copy(i + TURN_STAGES - 1);
        }
        if (!second)
            pass();
    }
};

/* Starts the first copies, to the block's dynamic shared memory: see turn_bytes(). */
template <uint32_t PIECES, uint32_t SIZE, typename Source>
FUNCTION turns<PIECES, SIZE, Source> begin_turns(uint32_t count, Source source)
{
    DYNAMIC_SHARED(uint4, stages);
    const turns<PIECES, SIZE, Source> all = {stages, count, source,
                                             shared_address(stages + TURN_STAGES * PIECES * SIZE)};
    if (THREAD < TURN_STAGES)
        all.make_barrier(THREAD);
    BARRIER();
    for (uint32_t i = 0; i < TURN_STAGES - 1; i++)
        all.copy(i);
    return all;
}

static size_t turn_bytes(size_t stage_size)
{
    return TURN_STAGES * (stage_size * sizeof(uint4) + sizeof(uint64_t));
}

#endif
