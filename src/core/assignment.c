/* The Hungarian method, in k^3 steps. Rows join one at a time, each along the cheapest path that
 * ends at a free column. Prices on the rows and columns keep every reduced cost from being
 * negative, so Dijkstra's algorithm finds that path. */
#include "core/assignment.h"

#include "core/error.h"
#include "core/memory.h"

static const size_t NONE = SIZE_MAX;

typedef struct {
    double price;
    size_t owner;    /* its row, or NONE */
    double distance; /* of the cheapest path found to it */
    size_t before;   /* the column ahead of it on that path, or NONE */
    bool settled;
} column;

/* Returns the free column at the end of the path from row `first`. */
static size_t find_path(const double *costs, size_t k, size_t first, column *columns)
{
    for (size_t c = 0; c < k; c++) {
        columns[c].distance = costs[first * k + c] - columns[c].price;
        columns[c].before = NONE;
        columns[c].settled = false;
    }
    for (;;) {
        size_t nearest = NONE;
        for (size_t c = 0; c < k; c++)
            if (!columns[c].settled &&
                (nearest == NONE || columns[c].distance < columns[nearest].distance))
                nearest = c;
        column *at = columns + nearest;
        if (at->owner == NONE)
            return nearest;
        at->settled = true;
        const double *row = costs + at->owner * k, row_price = row[nearest] - at->price;
        for (size_t c = 0; c < k; c++) {
            const double distance = at->distance + (row[c] - columns[c].price - row_price);
            if (!columns[c].settled && distance < columns[c].distance) {
                columns[c].distance = distance;
                columns[c].before = nearest;
            }
        }
    }
}

bmx_status bmx_assign(const double *costs, size_t k, size_t *chosen)
{
    BMX_OWNED column *columns = bmx_alloc(k, sizeof *columns);
    if (!columns)
        return bmx_fail_memory("matching components");
    for (size_t c = 0; c < k; c++)
        columns[c] = (column){.owner = NONE};
    for (size_t row = 0; row < k; row++) {
        const size_t end = find_path(costs, k, row, columns);
        for (size_t c = 0; c < k; c++)
            if (columns[c].settled)
                columns[c].price += columns[c].distance - columns[end].distance;
        for (size_t c = end; c != NONE; c = columns[c].before)
            columns[c].owner = columns[c].before == NONE ? row : columns[columns[c].before].owner;
    }
    for (size_t c = 0; c < k; c++)
        chosen[columns[c].owner] = c;
    return BMX_OK;
}
