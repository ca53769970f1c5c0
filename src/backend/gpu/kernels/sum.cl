/* Statistics from a batch's scores.
 *
 * A block takes one component and one segment of rows. It lists the rows that the component is
 * responsible for, and deals them out to teams of threads; each thread of a team sums one tile. The
 * sums are short, and add_partials totals them in higher precision. */

#define ROWS_IN_FLIGHT 4
#define LISTED_EACH 16
#define LISTED (LISTED_EACH * BMX_THREADS)
#define ROOM_PITCH (BMX_THREADS + 3) /* odd, so that values fall in different banks */

typedef struct {
    uint32_t j, first, end; /* the component, and the segment's rows */
    uint32_t first_tile, team_size, teams;
    uint32_t tile, team; /* this thread's; an idle thread's team is past any list */
} assignment;

FUNCTION assignment assign(CONTEXT)
{
    const uint32_t parts = ceil_div(t.tiles, BMX_THREADS);
    assignment a;
    a.j = BLOCK % t.k;
    a.first = BLOCK / t.k / parts * t.segment;
    a.end = min(a.first + t.segment, t.n);
    a.first_tile = BLOCK / t.k % parts * BMX_THREADS;
    a.team_size = min(t.tiles - a.first_tile, (uint32_t)BMX_THREADS);
    a.teams = BMX_THREADS / a.team_size;
    a.tile = a.first_tile + small_remainder(THREAD, a.team_size);
    a.team = THREAD < a.teams * a.team_size ? small_quotient(THREAD, a.team_size) : LISTED;
    return a;
}

FUNCTION GLOBAL real *record_of(CONTEXT, uint32_t segment, uint32_t j)
{
    return AREA(real, partials) + ((uint64_t)segment * t.k + j) * t.record;
}

/* A row's weight times its responsibility, given how far its score is below its peak. */
FUNCTION real responsibility_of(CONTEXT, uint32_t j, uint32_t row, real gap, real norm)
{
    const real resp = t.hard && AREA(int64_t, labels)[row] != j ? 0 : exp(gap) * norm;
    return resp < t.least_resp ? 0 : resp;
}

/* Lists the component's rows among the LISTED from `first`, with their weighted responsibilities.
 * `counts` holds 2 * BMX_THREADS. Returns the list's length. */
FUNCTION uint32_t list_rows(CONTEXT, uint32_t j, uint32_t first, LOCAL uint16_t *places,
                            LOCAL real *resps, LOCAL uint32_t *counts)
{
    const real cut = AREA(real, cuts)[j];
    real gaps[LISTED_EACH];
    uint32_t chosen = 0;
    UNROLL
    for (uint32_t i = 0; i < LISTED_EACH; i += 4) {
        const uint32_t row = first + i * BMX_THREADS + 4 * THREAD;
        const uint32_t safe = min(row, (t.n - 1) / 4 * 4);
        real score[4], peak[4];
        split(score, QUAD(AREA(real, scores) + (uint64_t)j * t.pitch + safe));
        split(peak, QUAD(AREA(real, peaks) + safe));
        UNROLL
        for (uint32_t c = 0; c < 4; c++) {
            gaps[i + c] = score[c] - peak[c];
            chosen |= (uint32_t)((row + c < t.n) & (gaps[i + c] >= -cut)) << (i + c);
        }
    }
    const uint32_t count = POPCOUNT(chosen);

    /* A running total in two levels: within each 16 threads, and then over those groups. */
    BARRIER();
    counts[THREAD] = count;
    BARRIER();
    uint32_t place = 0, length = 0;
    for (uint32_t i = THREAD / 16 * 16; i < THREAD; i++)
        place += counts[i];
    counts[BMX_THREADS + THREAD] = place + count;
    BARRIER();
    UNROLL
    for (uint32_t last = 15; last < BMX_THREADS; last += 16) {
        length += counts[BMX_THREADS + last];
        place += last < THREAD ? counts[BMX_THREADS + last] : 0;
    }
    UNROLL
    for (uint32_t i = 0; i < LISTED_EACH; i++) {
        if (chosen >> i & 1) {
            places[place] = (uint16_t)(i / 4 * 4 * BMX_THREADS + 4 * THREAD + i % 4);
            resps[place++] = gaps[i];
        }
    }
    BARRIER();
    for (uint32_t i = THREAD; t.width > BMX_PANEL && i < length; i += BMX_THREADS)
        prefetch_row(PASS, first + places[i]);
    UNROLL_BY(4)
    for (uint32_t i = THREAD; i < length; i += BMX_THREADS)
        resps[i] = responsibility_of(PASS, j, first + places[i], resps[i],
                                     AREA(real, norms)[first + places[i]]);
    BARRIER();
    return length;
}

/* Adds up the teams' values from `from` on, LISTED_EACH at most, and writes them to the record, or
 * if it is not `fresh` adds them. */
FUNCTION void put_sums(CONTEXT, assignment a, LOCAL real *room, const real *sums, uint32_t from,
                       uint32_t count, bool fresh)
{
    BARRIER();
    UNROLL
    for (uint32_t v = 0; v < LISTED_EACH; v++)
        if (v < count)
            room[v * ROOM_PITCH + THREAD] = sums[from + v];
    BARRIER();
    for (uint32_t i = THREAD; i < count * a.team_size; i += BMX_THREADS) {
        const uint32_t v = small_quotient(i, a.team_size), tile = small_remainder(i, a.team_size);
        const uint32_t place = (from + v) * t.tiles + a.first_tile + tile;
        LOCAL const real *part = room + v * ROOM_PITCH + tile;
        real sum = 0;
        UNROLL_BY(8)
        for (uint32_t team = 0; team < a.teams; team++, part += a.team_size)
            sum += *part;
        GLOBAL real *record = record_of(PASS, a.first / t.segment, a.j);
        if (place < t.record)
            record[place] = fresh ? sum : record[place] + sum;
    }
}

FUNCTION void put_matrix_sums(CONTEXT, assignment a, LOCAL real *room, const real *sums, bool fresh)
{
    UNROLL
    for (uint32_t from = 0; from < BMX_MATRIX_FIRST; from += LISTED_EACH)
        put_sums(PASS, a, room, sums, from, LISTED_EACH, fresh);
    put_sums(PASS, a, room, sums, BMX_MATRIX_FIRST, BMX_MATRIX_TILE + 1, fresh);
}

/* The four quads that a tile multiplies: two for its rows, two for its columns. */
FUNCTION void read_tile(real *to, GLOBAL const real *from, const uint32_t *columns)
{
    UNROLL
    for (uint32_t i = 0; i < 4; i++)
        split(to + 4 * i, QUAD(from + columns[i]));
}

/* With four columns at most, a list costs more than it saves. Each warp takes a component and all
 * the segment's rows, and writes the one tile that its record has. */
KERNEL sum_small(ARGUMENTS)
{
    SHARED real room[LISTED_EACH * ROOM_PITCH];
    const uint32_t groups = ceil_div(t.k, BMX_WARPS), segment = BLOCK / groups;
    const uint32_t j = min(BLOCK % groups * BMX_WARPS + WARP, t.k - 1);
    GLOBAL const real *x = plain_rows(PASS), *scores = AREA(real, scores) + (uint64_t)j * t.pitch;
    const uint64_t stride = plain_stride(PASS);
    const uint32_t end = min((segment + 1) * t.segment, t.n);
    /* With a 1 after x - centre, the lower triangle of e e' holds all the moments and the count. */
    real centre[4], e[5] = {0, 0, 0, 0, 1}, sums[15] = {0};
    split(centre, QUAD(AREA(real, centres) + (uint64_t)j * t.padded));
    for (uint32_t first = segment * t.segment; first < end; first += ROWS_IN_FLIGHT * 32) {
        real4 loaded[ROWS_IN_FLIGHT];
        real gaps[ROWS_IN_FLIGHT], norms[ROWS_IN_FLIGHT];
        UNROLL
        for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++) {
            const uint32_t row = min(first + 32 * i + LANE, end - 1);
            loaded[i] = QUAD(x + row * stride);
            gaps[i] = scores[row] - AREA(real, peaks)[row];
            norms[i] = AREA(real, norms)[row];
        }
        UNROLL
        for (uint32_t i = 0; i < ROWS_IN_FLIGHT; i++) {
            const uint32_t row = first + 32 * i + LANE;
            const real resp = row < end ? responsibility_of(PASS, j, row, gaps[i], norms[i]) : 0;
            split(e, loaded[i]);
            UNROLL
            for (uint32_t c = 0; c < 4; c++)
                e[c] -= centre[c];
            UNROLL
            for (uint32_t v = 0; v < 25; v++) {
                const uint32_t r = v / 5, c = v % 5, place = r * (r + 1) / 2 + c;
                if (c <= r)
                    sums[place] = fma(resp * e[r], e[c], sums[place]);
            }
        }
    }
    UNROLL
    for (uint32_t v = 0; v < 15; v++)
        room[v * ROOM_PITCH + THREAD] = sums[v];
    BARRIER();
    LOCAL real *own = room + 32 * WARP;
    real sum = 0;
    for (uint32_t lane = 0; lane < 32; lane++)
        sum += own[min(LANE, 14u) * ROOM_PITCH + lane];
    own[15 * ROOM_PITCH + LANE] = sum;
    BARRIER();
    for (uint32_t place = LANE; place < t.record && BLOCK % groups * BMX_WARPS + WARP < t.k;
         place += 32) {
        const bool counts = place == BMX_MATRIX_COUNT;
        const uint32_t r = place < BMX_MATRIX_FIRST ? min(place / BMX_MATRIX_TILE, 3u) : 4;
        const uint32_t c = counts ? 4 : min(place % BMX_MATRIX_TILE, r);
        record_of(PASS, segment, j)[place] = own[15 * ROOM_PITCH + r * (r + 1) / 2 + c];
    }
}

KERNEL_FITTING(3) sum_matrix(ARGUMENTS)
{
    SHARED uint16_t places[LISTED];
    SHARED real resps[LISTED_EACH * ROOM_PITCH];
    SHARED uint32_t counts[2 * BMX_THREADS];
    const assignment a = assign(PASS);
    uint32_t down = 0, across = a.tile, columns[4];
    while (across > down)
        across -= ++down;
    /* Sums of columns past the width are never read. */
    UNROLL
    for (uint32_t i = 0; i < 4; i++)
        columns[i] = min((i < 2 ? down : across) * BMX_MATRIX_TILE + i % 2 * 4, t.width - 4);
    const uint64_t stride = plain_stride(PASS);
    real sums[BMX_MATRIX_COUNT + 1] = {0};
    bool fresh = true;

    for (uint32_t first = a.first, listed = 0; first < a.end; first += LISTED) {
        const uint32_t length = list_rows(PASS, a.j, first, places, resps, counts);
        GLOBAL const real *x = plain_rows(PASS) + first * stride;
        real centre[16], next[16], e[16];
        read_tile(centre, AREA(real, centres) + (uint64_t)a.j * t.padded, columns);
        read_tile(next, x + (a.team < length ? places[a.team] : 0) * stride, columns);
        for (uint32_t i = a.team; i < length; i += a.teams) {
            const real resp = resps[i];
            UNROLL
            for (uint32_t c = 0; c < 16; c++)
                e[c] = next[c] - centre[c];
            read_tile(next, x + places[min(i + a.teams, length - 1)] * stride, columns);
            UNROLL
            for (uint32_t r = 0; r < 8; r++) {
                const real part = resp * e[r];
                sums[BMX_MATRIX_FIRST + r] += part;
                UNROLL
                for (uint32_t c = 0; c < 8; c++)
                    sums[8 * r + c] = fma(part, e[8 + c], sums[8 * r + c]);
            }
            sums[BMX_MATRIX_COUNT] += resp;
        }
#ifdef __CUDACC__
        /* A screen's long segments could make sums far longer than BMX_CHAIN. */
        listed += length;
        if (t.segment > BMX_CHAIN * a.teams && listed >= BMX_CHAIN / 8) {
            put_matrix_sums(PASS, a, resps, sums, fresh);
            UNROLL
            for (uint32_t i = 0; i <= BMX_MATRIX_COUNT; i++)
                sums[i] = 0;
            fresh = false;
            listed = 0;
        }
#endif
    }
    put_matrix_sums(PASS, a, resps, sums, fresh);
}

KERNEL sum_diagonal(ARGUMENTS)
{
    SHARED uint16_t places[LISTED];
    SHARED real resps[LISTED_EACH * ROOM_PITCH];
    SHARED uint32_t counts[2 * BMX_THREADS];
    const assignment a = assign(PASS);
    const uint64_t stride = plain_stride(PASS);
    real sums[BMX_DIAGONAL_COUNT + 1] = {0}, centre[4], e[4];
    split(centre, QUAD(AREA(real, centres) + (uint64_t)a.j * t.padded + 4 * a.tile));

    for (uint32_t first = a.first; first < a.end; first += LISTED) {
        const uint32_t length = list_rows(PASS, a.j, first, places, resps, counts);
        GLOBAL const real *x = plain_rows(PASS) + first * stride + 4 * a.tile;
        UNROLL_BY(4)
        for (uint32_t i = a.team; i < length; i += a.teams) {
            split(e, QUAD(x + places[i] * stride));
            UNROLL
            for (uint32_t c = 0; c < 4; c++) {
                const real part = resps[i] * (e[c] - centre[c]);
                sums[BMX_DIAGONAL_FIRST + c] += part;
                sums[c] = fma(part, e[c] - centre[c], sums[c]);
            }
            sums[BMX_DIAGONAL_COUNT] += resps[i];
        }
    }
    put_sums(PASS, a, resps, sums, 0, BMX_DIAGONAL_COUNT + 1, true);
}
