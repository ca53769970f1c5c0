/* Evaluating tables on arrays and regions. */
#include "fixed/apply.h"

#include <string.h>

#include "core/error.h"
#include "core/sized.h"

static bmx_status check_range(size_t first, size_t last, size_t count, const char *what)
{
    if (first <= last && last < count)
        return BMX_OK;
    return bmx_fail(BMX_ERR_ARGUMENT, "%s %zu to %zu are not a range of the %zu %s", what, first,
                    last, count, what);
}

bmx_status bmx_region_cells(const bmx_region *region, const void *x, const void *y,
                            bmx_cells *cells)
{
    BMX_REQUIRE(region && x && y, "the region, x and y");
    if (bmx_mul(bmx_mul(region->n_rows, region->n_columns), sizeof(int32_t)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the size of %zu rows of %zu columns overflows",
                        region->n_rows, region->n_columns);
    *cells = (bmx_cells){.offset = region->first_row * region->n_columns + region->first_column,
                         .n_rows = region->last_row - region->first_row + 1,
                         .n_columns = region->last_column - region->first_column + 1,
                         .stride = region->n_columns};
    BMX_TRY(check_range(region->first_row, region->last_row, region->n_rows, "rows"));
    return check_range(region->first_column, region->last_column, region->n_columns, "columns");
}

bmx_status bmx_fixed_setup(bmx_compute *ours, const bmx_compute *theirs,
                           const bmx_fixed_kernels **kernels)
{
    *ours = (bmx_compute){0};
    BMX_TRY(bmx_import(ours, sizeof *ours, theirs, "bmx_compute"));
    if (ours->queue || (ours->device && strcmp(ours->device, "cpu") != 0))
        return bmx_fail(BMX_ERR_DEVICE, "this call runs on the CPU only");
    return bmx_cpu_fixed_kernels(kernels);
}

static bmx_status apply_cells(const bmx_pwl *table, const int32_t *x, const bmx_cells *cells,
                              const bmx_compute *compute, int16_t *y, size_t *n_saturated)
{
    BMX_REQUIRE(table, "table");
    bmx_compute ours;
    const bmx_fixed_kernels *kernels = NULL;
    BMX_TRY(bmx_fixed_setup(&ours, compute, &kernels));
    return bmx_cpu_apply_pwl(kernels, table, x, cells, &ours, y, n_saturated);
}

bmx_status bmx_pwl_apply_region(const bmx_pwl *table, const int32_t *x, const bmx_region *region,
                                const bmx_compute *compute, int16_t *y, size_t *n_saturated)
{
    bmx_cells cells;
    BMX_TRY(bmx_region_cells(region, x, y, &cells));
    return apply_cells(table, x, &cells, compute, y, n_saturated);
}

bmx_status bmx_pwl_apply(const bmx_pwl *table, const int32_t *x, size_t n,
                         const bmx_compute *compute, int16_t *y, size_t *n_saturated)
{
    if (n == 0)
        return apply_cells(table, x, &(bmx_cells){0}, compute, y, n_saturated);
    const bmx_region all = {.n_rows = 1, .n_columns = n, .last_column = n - 1};
    return bmx_pwl_apply_region(table, x, &all, compute, y, n_saturated);
}
