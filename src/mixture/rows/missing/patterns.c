#include "mixture/rows/missing/patterns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

/* With fewer rows than this, or than this many a column, a pattern's own marginal model would cost
 * more than it saves. */
enum { MIN_PART_ROWS = 512, MIN_ROWS_PER_COLUMN = 16 };

enum { PULSE_ROWS = 1 << 16 };

typedef struct {
    size_t first_row; /* which shows it */
    size_t count;
    size_t part, next; /* where its next row goes */
} pattern;

typedef struct {
    const bmx_rows *rows;
    const bmx_compute *compute;
    double last_pulse;
    size_t words;    /* in a mask */
    uint64_t *masks; /* [n][words] a bit for each missing value */
    size_t *ids;     /* [n] each row's pattern */
    pattern *patterns;
    size_t n_patterns;
    size_t *slots; /* a hash table of patterns, numbered from 1 */
    size_t n_slots;
    size_t begin;         /* of the stretch of rows that threads are at */
    const bmx_part *part; /* that they are filling */
} sorter;

static int thread_count(const sorter *s, size_t n)
{
    return bmx_thread_count(s->compute, n, 20 * (double)n * (double)s->rows->n_columns);
}

/* Marks row i of the stretch, and says whether it holds an infinity. */
static bool mark_row(void *context, size_t i, size_t thread)
{
    (void)thread;
    const sorter *s = context;
    const size_t row = s->begin + i;
    const bmx_rows *rows = s->rows;
    uint64_t infinite = 0;
    for (size_t word = 0; word < s->words; word++) {
        const size_t start = row * rows->stride + 64 * word;
        uint64_t mask = 0;
        for (size_t bit = 0, end = bmx_min(64, rows->n_columns - 64 * word); bit < end; bit++) {
            const double value = bmx_element(rows->data, rows->dtype, start + bit);
            mask |= (uint64_t)(value != value) << bit;
            infinite |= fabs(value) == INFINITY;
        }
        s->masks[row * s->words + word] = mask;
    }
    return infinite;
}

static bmx_status mark_rows(sorter *s, size_t end)
{
    const bmx_rows *rows = s->rows;
    size_t bad = bmx_visit_all(thread_count(s, end - s->begin), end - s->begin, mark_row, s),
           column = 0;
    if (bad == SIZE_MAX)
        return BMX_OK;
    bad += s->begin;
    while (!isinf(bmx_element(rows->data, rows->dtype, bad * rows->stride + column)))
        column++;
    return bmx_fail_value(INFINITY, bad, column);
}

/* The slot that holds this row's pattern, or the empty one where it belongs. */
static size_t *find_slot(const sorter *s, size_t row)
{
    const uint64_t *mask = s->masks + row * s->words;
    uint64_t hash = 0;
    for (size_t word = 0; word < s->words; word++) {
        hash = (hash ^ mask[word] ^ mask[word] >> 32) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    for (;; hash++) {
        size_t *slot = s->slots + (hash & (s->n_slots - 1));
        if (!*slot)
            return slot;
        const uint64_t *other = s->masks + s->patterns[*slot - 1].first_row * s->words;
        size_t word = 0;
        while (word < s->words && other[word] == mask[word])
            word++;
        if (word == s->words)
            return slot;
    }
}

/* Keeps the table at most half full. */
static bool make_room(sorter *s)
{
    if (2 * s->n_patterns < s->n_slots)
        return true;
    s->n_slots = bmx_max(64, 4 * s->n_slots);
    free(s->slots);
    s->slots = calloc(s->n_slots, sizeof *s->slots);
    pattern *grown = s->slots ? realloc(s->patterns, s->n_slots / 2 * sizeof *grown) : NULL;
    if (!grown)
        return false;
    s->patterns = grown;
    for (size_t id = 0; id < s->n_patterns; id++)
        *find_slot(s, grown[id].first_row) = id + 1;
    return true;
}

static bmx_status count_patterns(sorter *s, size_t begin, size_t end)
{
    for (size_t row = begin; row < end; row++) {
        if (!make_room(s))
            return bmx_fail_memory("the patterns of missing values");
        size_t *slot = find_slot(s, row);
        if (!*slot) {
            s->patterns[s->n_patterns] = (pattern){.first_row = row};
            *slot = ++s->n_patterns;
        }
        s->ids[row] = *slot - 1;
        s->patterns[*slot - 1].count++;
    }
    return bmx_pulse(s->compute, &s->last_pulse);
}

static size_t count_observed(const sorter *s, const pattern *p)
{
    size_t observed = s->rows->n_columns;
    for (size_t word = 0; word < s->words; word++)
        observed -= (size_t)__builtin_popcountll(s->masks[p->first_row * s->words + word]);
    return observed;
}

static bool order_columns(const sorter *s, const pattern *p, bmx_part *part)
{
    const uint64_t *mask = s->masks + p->first_row * s->words;
    const bool drops_missing = !part->rows.missing;
    part->order = bmx_alloc(s->rows->n_columns, sizeof *part->order);
    size_t next[2] = {0, part->rows.n_columns};
    for (size_t a = 0; part->order && a < s->rows->n_columns; a++)
        part->order[next[drops_missing && mask[a / 64] >> a % 64 & 1]++] = a;
    return part->order != NULL;
}

/* Gives each pattern its part and its place there, and each part its shape. */
static bool plan_parts(sorter *s, bmx_parts *parts)
{
    const size_t d = s->rows->n_columns;
    const size_t enough = bmx_max(bmx_ceil_div(s->rows->n_rows, BMX_PART_SHARE),
                                  bmx_max(MIN_PART_ROWS, MIN_ROWS_PER_COLUMN * d));
    size_t mixed = SIZE_MAX;
    for (pattern *p = s->patterns; p < s->patterns + s->n_patterns; p++) {
        const size_t observed = count_observed(s, p);
        const bool alone = observed == d || (observed > 0 && p->count >= enough);
        if (!alone && mixed == SIZE_MAX)
            mixed = parts->count++;
        p->part = alone ? parts->count++ : mixed;
        bmx_part *part = &parts->parts[p->part];
        p->next = part->rows.n_rows;
        part->rows = (bmx_rows){.size = sizeof part->rows,
                                .dtype = s->rows->dtype,
                                .n_rows = p->next + p->count,
                                .n_columns = alone ? observed : d,
                                .stride = alone ? observed : d,
                                .missing = alone ? BMX_MISSING_ERROR : BMX_MISSING_MARGINALIZE};
        if (!part->order && !order_columns(s, p, part))
            return false;
    }
    for (bmx_part *part = parts->parts; part < parts->parts + parts->count; part++) {
        const size_t n = part->rows.n_rows;
        part->indices = bmx_alloc(n, sizeof *part->indices);
        part->rows.data = bmx_alloc(n * part->rows.n_columns, bmx_dtype_size(s->rows->dtype));
        part->rows.weights = s->rows->weights ? bmx_alloc(n, sizeof(double)) : NULL;
        if (!part->indices || !part->rows.data || (s->rows->weights && !part->rows.weights))
            return false;
    }
    return true;
}

static void copy_row(void *context, size_t place)
{
    const sorter *s = context;
    const bmx_rows *rows = s->rows;
    const bmx_part *part = s->part;
    const size_t i = s->begin + place;
    const size_t width = part->rows.n_columns, size = bmx_dtype_size(rows->dtype);
    const char *from = (const char *)rows->data + part->indices[i] * rows->stride * size;
    char *to = (char *)part->rows.data + i * width * size;
    if (rows->weights)
        ((double *)part->rows.weights)[i] = rows->weights[part->indices[i]];
    if (width == rows->n_columns)
        memcpy(to, from, width * size);
    else if (rows->dtype == BMX_FLOAT64)
        for (size_t a = 0; a < width; a++)
            ((double *)to)[a] = ((const double *)from)[part->order[a]];
    else
        for (size_t a = 0; a < width; a++)
            ((float *)to)[a] = ((const float *)from)[part->order[a]];
}

static bmx_status fill_parts(sorter *s, bmx_parts *parts)
{
    if (!plan_parts(s, parts))
        return bmx_fail_memory("the rows, sorted by their missing values");
    for (size_t row = 0; row < s->rows->n_rows; row++) {
        pattern *p = &s->patterns[s->ids[row]];
        parts->parts[p->part].indices[p->next++] = row;
    }
    for (s->part = parts->parts; s->part < parts->parts + parts->count; s->part++) {
        for (s->begin = 0; s->begin < s->part->rows.n_rows; s->begin += PULSE_ROWS) {
            const size_t count = bmx_min(PULSE_ROWS, s->part->rows.n_rows - s->begin);
            bmx_for_each(thread_count(s, count), count, copy_row, s);
            BMX_TRY(bmx_pulse(s->compute, &s->last_pulse));
        }
    }
    return BMX_OK;
}

bmx_status bmx_split_by_pattern(const bmx_rows *rows, const bmx_compute *compute, bmx_parts *parts)
{
    const size_t n = rows->n_rows;
    sorter s = {.rows = rows, .compute = compute, .words = bmx_ceil_div(rows->n_columns, 64)};
    s.masks = bmx_alloc(n * s.words, sizeof *s.masks);
    s.ids = bmx_alloc(n, sizeof *s.ids);
    bmx_status status =
        s.masks && s.ids ? BMX_OK : bmx_fail_memory("the patterns of missing values");
    for (; status == BMX_OK && s.begin < n; s.begin += PULSE_ROWS) {
        const size_t end = bmx_min(s.begin + PULSE_ROWS, n);
        status = mark_rows(&s, end);
        if (status == BMX_OK)
            status = count_patterns(&s, s.begin, end);
    }
    if (status == BMX_OK)
        status = fill_parts(&s, parts);
    free(s.masks);
    free(s.ids);
    free(s.patterns);
    free(s.slots);
    return status;
}

void bmx_parts_free(bmx_parts *parts)
{
    for (bmx_part *part = parts->parts; part < parts->parts + parts->count; part++) {
        free((void *)part->rows.data);
        free((void *)part->rows.weights);
        free(part->order);
        free(part->indices);
    }
}
