/* Cutting a softmax into tiles, and moving each between its tensor and a thread's buffer. */
#ifndef BMX_CPU_TENSOR_TILING_H
#define BMX_CPU_TENSOR_TILING_H

#include "backend/cpu/tensor/kernels.h"

typedef struct {
    const bmx_softmax_plan *plan;
    const bmx_tensor_kernels *kernels;
    const bmx_place *places;
    size_t size, real_size; /* of an element in its tensor, and in a tile */
    bool across;            /* as in bmx_tile */
    size_t groups, members; /* in a full tile */
    size_t blocks, pieces;  /* how many tiles cover the groups, and the members */
    size_t pitch;           /* of a buffer's lines */
    size_t buffer_bytes;
} bmx_tiling;

/* The groups and members that a tile holds. */
typedef struct {
    size_t group, groups, member, members;
} bmx_box;

typedef struct {
    char *tile, *spare; /* each of buffer_bytes */
} bmx_buffer_pair;

/* Leaves `places` null. */
bmx_tiling bmx_choose_tiling(const bmx_softmax_plan *plan, const bmx_tensor_kernels *kernels);

/* Tiles are numbered with the groups changing fastest. */
bmx_box bmx_tile_box(const bmx_tiling *t, size_t number);

/* The operand's own memory if the kernels can work there, and otherwise the buffer. */
bmx_grid bmx_tile_lines(const bmx_tiling *t, int operand, bmx_box box, bmx_tile_stage stage,
                        bmx_buffer_pair buffers);

/* For bmx_tile.ahead. */
bmx_grid bmx_tile_ahead(const bmx_tiling *t, int operand, bmx_box box);

/* Fills buffers.tile from BMX_IN, or empties it into BMX_OUT. */
void bmx_move_tile(const bmx_tiling *t, int operand, bmx_box box, bmx_buffer_pair buffers);

/* Empties a line of buffers.tile, with one value for each group, into BMX_OUT. */
void bmx_store_totals(const bmx_tiling *t, bmx_box box, bmx_buffer_pair buffers);

#endif
