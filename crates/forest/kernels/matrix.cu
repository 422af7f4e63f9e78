// Makes a forest's rows of columns that are on the GPU already. A thread takes a cell.
#include "choices.cuh"

namespace {

// Every whole number up to this one is a float.
constexpr float EXACT_IN_FLOAT = 1 << 24;
constexpr u32 FLOAT_INFINITY = 0x7F800000;

template <class Cell>
DEVICE float float_at(const ForeignColumn& column, u64 row) {
    return float(reinterpret_cast<const Cell*>(column.cells)[row * column.stride]);
}

DEVICE float read_cell(const ForeignColumn& column, u64 row) {
    if (column.kind == FLOAT_CELLS)
        return column.bytes == 4 ? float_at<float>(column, row) : float_at<double>(column, row);
    bool is_signed = column.kind == SIGNED_CELLS;
    if (column.bytes == 1)
        return is_signed ? float_at<signed char>(column, row) : float_at<u8>(column, row);
    if (column.bytes == 2)
        return is_signed ? float_at<short>(column, row) : float_at<u16>(column, row);
    if (column.bytes == 4)
        return is_signed ? float_at<i32>(column, row) : float_at<u32>(column, row);
    return is_signed ? float_at<i64>(column, row) : float_at<u64>(column, row);
}

DEVICE u64 own_cell() { return u64(blockIdx.x) * APPLY_THREADS + threadIdx.x; }

}  // namespace

KERNEL(fill_matrix, MatrixArguments, APPLY_THREADS, 4) {
    u64 row = own_cell() / arguments.features;
    if (row >= arguments.rows) return;
    ForeignColumn column = arguments.columns[own_cell() - row * arguments.features];
    float value = read_cell(column, row);
    arguments.values[own_cell()] = __float_as_uint(value);

    bool was_float = column.kind == FLOAT_CELLS && column.bytes == 4;
    float limit = was_float ? __uint_as_float(FLOAT_INFINITY) : EXACT_IN_FLOAT;
    if (value >= limit || value <= -limit) *arguments.is_unusual = 1;
}

KERNEL(arrange_keys, MatrixArguments, APPLY_THREADS, 4) {
    u64 row = own_cell() / arguments.pitch;
    if (row >= arguments.rows) return;
    u32 feature = u32(own_cell() - row * arguments.pitch);
    const u32* values = arguments.values + arguments.order[row] * arguments.features;
    bool is_padding = feature >= arguments.features;
    arguments.keys[own_cell()] = is_padding ? 0 : forest::key_of_feature(values[feature]);
}
