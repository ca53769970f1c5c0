/* Products on Hopper's float64 tensor cores, for a type `real` that is already defined. */
#ifndef BMX_CUDA_FLOAT64_TILES_CUH
#define BMX_CUDA_FLOAT64_TILES_CUH

struct alignas(2 * sizeof(real)) real2 {
    real x, y;
};

/* A float's bits, moved into a double without adding to the exponent, are its value over ENLARGED.
 * That takes three integer instructions, which are much faster than one conversion. */
constexpr double ENLARGED = sizeof(real) == 4 ? 0x1p896 : 1;

FUNCTION double shrunk(real value)
{
    const int bits = __float_as_int(value);
    return sizeof(real) == 4 ? __hiloint2double(bits >> 3 & 0x8fffffff, bits << 29) : value;
}

/* c (16 x 8) += a (16 x 8) b (8 x 8), in the layout of mma.m16n8k8. The host launches no kernel
 * that calls this unless the card has float64_tensor_cores. */
FUNCTION void multiply_tile(double c[4], const double a[4], const double b[2])
{
#if __CUDA_ARCH__ == 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
    __trap();
#endif
}

#endif
