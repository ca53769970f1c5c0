#include "rows/sets.h"

#include <string.h>

#include "support/memory.h"
#include "support/message.h"

enum { BATCH_BYTES = 32 << 20 };

typedef struct {
    const set_consumer *consumer;
    size_t memory;
    set_batch batch;
    char *values;
    size_t values_capacity, sets_capacity, names_capacity;
} collector;

static size_t row_size(const collector *c)
{
    return c->batch.all.n_columns * dtype_size(c->batch.all.dtype);
}

static void empty_batch(set_batch *batch)
{
    for (size_t s = 0; s < batch->n_sets; s++)
        free(batch->names[s]);
    batch->n_sets = batch->all.n_rows = 0;
}

static bool flush_batch(collector *c)
{
    set_batch *batch = &c->batch;
    batch->all.data = c->values;
    for (size_t s = 0, row = 0; s < batch->n_sets; row += batch->sets[s++].n_rows)
        batch->sets[s].data = batch->sets[s].n_rows ? c->values + row * row_size(c) : NULL;
    const bool ok = batch->n_sets == 0 || c->consumer->take(batch, c->consumer->context);
    empty_batch(batch);
    return ok;
}

static bool begin_set(collector *c, const input *in, text_span name)
{
    set_batch *batch = &c->batch;
    const size_t bytes = batch->all.n_rows * (row_size(c) + c->consumer->bytes_a_row) +
                         batch->n_sets * (sizeof(bmx_rows) + c->consumer->bytes_a_set);
    const bool full = bytes >= BATCH_BYTES || bytes >= c->memory / 4;
    if ((full || batch->all.dtype != in->rows.dtype) && !flush_batch(c))
        return false;
    const bmx_rows empty = {
        .size = sizeof empty, .dtype = in->rows.dtype, .n_columns = in->rows.n_columns};
    if (batch->n_sets == 0)
        batch->all = empty;
    const size_t s = batch->n_sets++;
    batch->sets = grow(batch->sets, &c->sets_capacity, s + 1, sizeof *batch->sets);
    batch->names = grow(batch->names, &c->names_capacity, s + 1, sizeof *batch->names);
    batch->sets[s] = empty;
    batch->names[s] = format_text("%.*s", (int)name.size, name.text);
    return true;
}

static bool add_row(collector *c, const input *in, size_t row)
{
    set_batch *batch = &c->batch;
    const size_t size = row_size(c), at = batch->all.n_rows++ * size;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a set has begun
    if (++batch->sets[batch->n_sets - 1].n_rows * (size + c->consumer->bytes_a_row) > c->memory)
        return fail("%s: the set \"%s\" is held whole, and needs more than --memory allows",
                    in->table->name, batch->names[batch->n_sets - 1]);
    c->values = grow(c->values, &c->values_capacity, at + size, 1);
    memcpy(c->values + at, (const char *)in->rows.data + row * size, size);
    return true;
}

/* Begins the entries, from `*next`, that start by the file's row `row`. */
static bool begin_entries(collector *c, const input *in, size_t *next, size_t row)
{
    const table *source = in->table;
    for (; *next < source->n_entries && source->entries[*next].first_row <= row; ++*next)
        if (!begin_set(c, in, span_of(source->entries[*next].key)))
            return false;
    return true;
}

static bool begin_run(collector *c, const input *in, size_t row, bool first)
{
    const text_span cell = table_kept_cell(in->table, row);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the first run began a set
    const char *name = first ? NULL : c->batch.names[c->batch.n_sets - 1];
    return (name && strlen(name) == cell.size && memcmp(name, cell.text, cell.size) == 0) ||
           begin_set(c, in, cell);
}

static bool add_block(collector *c, const input *in)
{
    const table *source = in->table;
    const size_t before = in->n_read - source->n_rows;
    const bool by_column = source->kept.count > 0;
    size_t entry = source->n_old_entries;
    for (size_t i = 0, complete = 0; i < source->n_rows; i++) {
        const bool ok = by_column ? begin_run(c, in, i, before + i == 0)
                                  : begin_entries(c, in, &entry, before + i);
        if (!ok || (in->complete[i] && !add_row(c, in, complete++)))
            return false;
    }
    return by_column || begin_entries(c, in, &entry, SIZE_MAX);
}

static bool read_file(collector *c, const char *path, const input_settings *settings)
{
    input in = {0};
    bool ok = input_open(&in, path, settings, c->consumer->model);
    if (ok && in.table->kept.count > 1)
        ok = fail("--by takes one column");
    if (ok && !in.table->keyed && in.table->kept.count == 0)
        ok = begin_set(c, &in, span_of(path));
    for (bool more = ok; more; more = ok && in.table->n_rows > 0)
        ok = input_next(&in, input_block_rows(&in, SIZE_MAX)) && add_block(c, &in);
    if (ok)
        note_missing(&in);
    input_close(&in);
    return ok;
}

bool read_sets(char **paths, const input_settings *settings, const set_consumer *consumer)
{
    collector c = {.consumer = consumer, .memory = settings->memory};
    bool ok = true;
    for (; ok && *paths; paths++)
        ok = read_file(&c, *paths, settings);
    ok = ok && flush_batch(&c);
    empty_batch(&c.batch);
    free(c.batch.sets);
    free(c.batch.names);
    free(c.values);
    return ok;
}
