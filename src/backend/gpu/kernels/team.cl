/* Joining what the members of a team found. Each holds `width` parts, one for each of its lane's
 * groups. The order is fixed, so results repeat bit for bit. */

/* A team's threads are `first`, 2 `first`, ... apart, up to but not including `end`. */
typedef struct {
    uint32_t first, end;
    uint32_t member, lane; /* this thread's, in the team and in the block */
    LOCAL real *room;
} team;

FUNCTION team team_of(const bmx_softmax_task *t, uint32_t adjacent_bits, LOCAL uint4 *room)
{
    const uint32_t bits = adjacent_bits + t->team_bits, first = 1u << adjacent_bits;
    const team found = {first, 1u << bits, (THREAD & ((1u << bits) - 1)) >> adjacent_bits,
                        (THREAD & (first - 1)) + (THREAD >> bits << adjacent_bits),
                        (LOCAL real *)room};
    return found;
}

/* A subgroup is the members that can swap values directly: a warp's, or without warps a block's. */
FUNCTION uint32_t subgroup_end(team m)
{
    return HAS_WARPS ? min(m.end, 32u) : m.end;
}

/* Without warps there is always a first round, which may do nothing: a compiler for processors
 * copies all the code that follows a barrier that might be skipped. */
FUNCTION bool goes_on(team m, uint32_t reach)
{
    return reach < subgroup_end(m) || (!HAS_WARPS && reach == m.first);
}

FUNCTION void swap(team m, real *values, uint32_t count, uint32_t reach)
{
#if HAS_WARPS
    UNROLL
    for (uint32_t k = 0; k < count; k++)
        values[k] = __shfl_xor_sync(~0u, values[k], reach);
#else
    UNROLL
    for (uint32_t k = 0; k < count; k++)
        m.room[k * THREADS + THREAD] = values[k];
    BARRIER();
    UNROLL
    for (uint32_t k = 0; k < count; k++)
        values[k] = m.room[k * THREADS + (THREAD ^ (reach & (m.end - 1)))];
    BARRIER();
#endif
}

FUNCTION void join_peaks(team m, part *parts, uint32_t width)
{
    UNROLL_BY(1)
    for (uint32_t reach = m.first; goes_on(m, reach); reach *= 2) {
        real theirs[PER_ITEM];
        UNROLL
        for (uint32_t k = 0; k < width; k++)
            theirs[k] = parts[k].peak;
        swap(m, theirs, width, reach);
        UNROLL
        for (uint32_t k = 0; k < width; k++)
            parts[k].peak = higher(parts[k].peak, theirs[k]);
    }
}

FUNCTION void join_sums(team m, part *parts, uint32_t width)
{
    UNROLL_BY(1)
    for (uint32_t reach = m.first; goes_on(m, reach); reach *= 2) {
        real theirs[2 * PER_ITEM];
        UNROLL
        for (uint32_t k = 0; k < width; k++) {
            theirs[2 * k] = parts[k].high;
            theirs[2 * k + 1] = parts[k].low;
        }
        swap(m, theirs, 2 * width, reach);
        UNROLL
        for (uint32_t k = 0; k < width; k++)
            if (reach < subgroup_end(m))
                add_sum(parts + k, theirs[2 * k], theirs[2 * k + 1]);
    }
}

#if HAS_WARPS
/* Joins `count` parts, with 2^bits adjacent threads on each group: `nth` gives them. */
template <typename Source>
FUNCTION part join_list(Source nth, uint32_t count, uint32_t bits)
{
    const team few = {1, 1u << bits, THREAD & ((1u << bits) - 1)};
    part total = {-INFINITY, 0, 0};
    UNROLL_BY(4)
    for (uint32_t i = few.member; i < count; i += few.end)
        total.peak = higher(total.peak, nth(i).peak);
    join_peaks(few, &total, 1);
    const scaling f = scaling_of(total.peak);
    UNROLL_BY(2)
    for (uint32_t i = few.member; i < count; i += few.end)
        add_part(&total, f, nth(i));
    join_sums(few, &total, 1);
    return total;
}

/* Joins the subgroups of a team, and then the teams of a cluster of blocks. The room holds
 * [subgroups + 2][groups] parts. A block of a cluster must call leave_cluster() before it ends. */
FUNCTION void join_subgroups(team m, part *parts, uint32_t width, uint32_t cluster)
{
    if (m.end <= 32)
        return;
    const uint32_t subgroups = m.end / 32,
                   groups = (THREADS >> (31 - __clz(m.end))) * m.first * width;
    const uint32_t bits = min(__clz(groups) - __clz(THREADS), 4), group = THREAD >> bits;
    const bool works = group < groups || THREAD < 32,
               writes = group < groups && THREAD == group << bits;
    part *found = (part *)m.room, *joined = found + subgroups * groups;
    UNROLL
    for (uint32_t k = 0; k < width; k++)
        if (THREAD % 32 < m.first)
            found[(THREAD & (m.end - 1)) / 32 * groups + m.lane * width + k] = parts[k];
    BARRIER();
    const uint32_t own = min(group, groups - 1);
    if (works) {
        const part total =
            join_list([=](uint32_t i) { return found[i * groups + own]; }, subgroups, bits);
        if (writes)
            joined[group] = total;
    }
#if HAS_CLUSTERS
    if (cluster > 1) {
        share_with_cluster();
        if (works) {
            const part total = join_list(
                [=](uint32_t i) { return *(part *)__cluster_map_shared_rank(joined + own, i); },
                cluster, bits);
            if (writes)
                joined[groups + group] = total;
        }
        joined += groups;
        __cluster_barrier_arrive_relaxed();
    }
#endif
    BARRIER();
    UNROLL
    for (uint32_t k = 0; k < width; k++)
        parts[k] = joined[m.lane * width + k];
}

FUNCTION void leave_cluster(uint32_t cluster)
{
#if HAS_CLUSTERS
    if (cluster > 1)
        __cluster_barrier_wait();
#endif
}
#else
#define join_subgroups(m, parts, width, cluster)
#define leave_cluster(cluster)
#endif
