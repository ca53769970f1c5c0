#include "rows/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "input/table/table.h"
#include "support/memory.h"
#include "support/message.h"
#include "system/background.h"
#include "system/interrupt.h"

/* Rows that follow one another in a data file or, if the path is null, in the temporary one. */
typedef struct {
    row_place place;
    size_t n_rows;
} block;

/* A block in memory. */
typedef struct {
    size_t index;
    mapping values, weights;
    bmx_rows rows;
    const char *fault;
} window;

struct store {
    bmx_source source;
    bmx_dtype dtype;
    bmx_error_kind error_kind;
    size_t n_errors;
    size_t n_columns, block_size;
    block *blocks;
    size_t capacity;
    FILE *values, *weights; /* temporary */
    size_t n_copied;
    window current, ahead;
    background reader;
};

static size_t row_size(const store *disk)
{
    return (disk->n_columns + disk->n_errors) * dtype_size(disk->dtype);
}

static bool refuse_copy(void)
{
    return fail("cannot keep a copy of the rows in %s: %s; set TMPDIR to another folder, or raise "
                "--memory",
                temporary_folder(), strerror(errno));
}

static bool write_temporary(FILE **file, const void *items, size_t size, size_t count)
{
    if (!*file)
        *file = open_temporary();
    return (*file && fwrite(items, size, count, *file) == count) || refuse_copy();
}

/* Lengthens the last block where the rows follow on from it, and starts others as needed. */
static void add_blocks(store *disk, row_place place, size_t n_rows, bool weighted)
{
    const size_t most = disk->block_size / (place.stride + cost_of_row(weighted)) + 1;
    for (size_t *count = &disk->source.n_blocks; n_rows > 0;) {
        block *last = *count ? &disk->blocks[*count - 1] : NULL;
        if (!last || last->n_rows == most || last->place.path != place.path ||
            last->place.offset + last->n_rows * place.stride != place.offset) {
            disk->blocks = grow(disk->blocks, &disk->capacity, ++*count, sizeof *disk->blocks);
            last = &disk->blocks[*count - 1];
            *last = (block){.place = place};
        }
        const size_t taken = n_rows < most - last->n_rows ? n_rows : most - last->n_rows;
        last->n_rows += taken;
        place.offset += taken * place.stride;
        n_rows -= taken;
    }
}

bool store_add(store *disk, const row_place *place, const bmx_rows *rows)
{
    const size_t size = row_size(disk), n = rows->n_rows;
    if (place->path) {
        add_blocks(disk, *place, n, false);
        return true;
    }
    add_blocks(disk, (row_place){.offset = disk->n_copied * size, .stride = size}, n,
               rows->weights);
    disk->n_copied += n;
    return n == 0 ||
           (write_temporary(&disk->values, rows->data, size, n) &&
            (!rows->weights || write_temporary(&disk->weights, rows->weights, sizeof(double), n)));
}

static const void *map(int file, size_t offset, size_t size, mapping *made, const char **fault)
{
    const void *bytes = map_file(file, offset, size, made);
    if (!bytes)
        *fault = strerror(errno);
    return bytes;
}

static void clear_window(window *w)
{
    unmap_file(&w->values);
    unmap_file(&w->weights);
    *w = (window){.index = w->index};
}

static bool is_unchanged(file_facts now, file_facts before)
{
    return is_same_file(now, before) && now.size == before.size && now.changed == before.changed;
}

/* Data files are opened for each block, since there may be more than can be open at once. */
static void fill_ahead(void *context)
{
    store *disk = context;
    window *w = &disk->ahead;
    const row_place *place = &disk->blocks[w->index].place;
    const size_t n = disk->blocks[w->index].n_rows;
    clear_window(w);
    w->rows = (bmx_rows){.size = sizeof w->rows,
                         .dtype = disk->dtype,
                         .n_rows = n,
                         .n_columns = disk->n_columns,
                         .stride = place->stride / dtype_size(disk->dtype),
                         .error_kind = disk->error_kind};
    const int file = place->path ? open_to_read(place->path) : fileno(disk->values);
    if (file < 0)
        w->fault = strerror(errno);
    else if (place->path && !is_unchanged(facts_of_descriptor(file), place->facts))
        w->fault = "it has changed since it was first read";
    else
        w->rows.data = map(file, place->offset, (n - 1) * place->stride + row_size(disk),
                           &w->values, &w->fault);
    if (place->path && file >= 0)
        close_descriptor(file);
    point_at_errors(&w->rows);
    if (disk->weights)
        w->rows.weights = map(fileno(disk->weights), place->offset / place->stride * sizeof(double),
                              n * sizeof(double), &w->weights, &w->fault);
}

static bmx_status read_block(size_t index, bmx_rows *rows, void *context)
{
    store *disk = context;
    background_wait(&disk->reader);
    if (disk->ahead.index != index || !disk->ahead.rows.data) {
        disk->ahead.index = index;
        fill_ahead(disk);
    }
    const window ready = disk->ahead;
    if (ready.fault) {
        const char *path = disk->blocks[index].place.path;
        print_message("error", "cannot read %s again: %s", path ? path : "the copy of the rows",
                      ready.fault);
        _Exit(EXIT_FAILURE);
    }
    disk->ahead = disk->current;
    disk->current = ready;
    disk->ahead.index = (index + 1) % disk->source.n_blocks;
    background_run(&disk->reader, fill_ahead, disk);
    *rows = ready.rows;
    return BMX_OK;
}

const bmx_source *store_source(store *disk)
{
    if ((disk->values && fflush(disk->values) != 0) ||
        (disk->weights && fflush(disk->weights) != 0)) {
        refuse_copy();
        return NULL;
    }
    catch_lost_pages();
    return &disk->source;
}

const char *store_folder(const store *disk)
{
    return disk->values ? temporary_folder() : NULL;
}

store *store_open(const bmx_rows *like, size_t n_errors, size_t block_size, size_t spare)
{
    store *disk = allocate(1, sizeof *disk);
    disk->source = (bmx_source){
        .size = sizeof disk->source, .read = read_block, .context = disk, .memory = spare};
    disk->dtype = like->dtype;
    disk->n_columns = like->n_columns;
    disk->error_kind = like->error_kind;
    disk->n_errors = n_errors;
    disk->block_size = block_size;
    return disk;
}

void store_close(store *disk)
{
    if (!disk)
        return;
    background_close(&disk->reader);
    clear_window(&disk->current);
    clear_window(&disk->ahead);
    if (disk->values)
        fclose(disk->values);
    if (disk->weights)
        fclose(disk->weights);
    free(disk->blocks);
    free(disk);
}
