// The threads that split one node. They form a grid: each column tries one candidate, and the
// lines share the node's rows. So a line's lanes read from one row at a time, which is a single
// stretch of memory.
#pragma once
#include "collectives.cuh"
#include "forest/kernels/layout.h"

namespace forest {

struct Total {
    using Value = u64;
    static DEVICE u64 identity() { return 0; }
    static DEVICE u64 then(u64 first, u64 second) { return first + second; }
};

template <class T>
struct Greatest {
    using Value = T;
    static DEVICE T identity() { return 0; }
    static DEVICE T then(T first, T second) { return greater(first, second); }
};

// A warp holds as many whole lines as fit. The lanes that are left over take no rows.
struct Columns {
    u32 width, column, lines_in_warp;
    // The lane that has column 0.
    u32 leader = 0;
    u32 line = 0, lines = 1;

    DEVICE explicit Columns(u32 width)
        : width(width), column(lane() % width), lines_in_warp(WARP / width) {}

    DEVICE bool is_left_over() const { return lane() >= lines_in_warp * width; }

    // The whole warp makes these calls together.
    template <class T>
    DEVICE T of_column(T value, u32 from) const {
        return __shfl_sync(ALL_LANES, value, leader + from);
    }

    DEVICE double of_column(double value, u32 from) const {
        return __longlong_as_double(of_column(__double_as_longlong(value), from));
    }

    DEVICE u32 votes(bool vote) const {
        return __ballot_sync(ALL_LANES, vote) >> leader & ALL_LANES >> (WARP - width);
    }
};

// One line. A warp has several such teams, each at its own node, or at one of no rows.
struct Line : Columns {
    static constexpr bool IS_LINE = true;

    DEVICE explicit Line(u32 width) : Columns(width) {
        if (!is_left_over()) leader = lane() - column;
    }

    DEVICE u32 member() const { return column; }
    static DEVICE void sync() { __syncwarp(); }

    template <class Monoid>
    DEVICE typename Monoid::Value all(typename Monoid::Value value) const {
        return value;
    }

    // The place of the first of some rows in order that is not below `bound`. Neither the one at
    // `from` nor `end` is it.
    static DEVICE u32 search(const u32* rows, u32 from, u32 end, u32 bound) {
        while (end - from > 1) {
            u32 middle = from + (end - from) / 2;
            (rows[middle] < bound ? from : end) = middle;
        }
        return end;
    }
};

struct Warp : Columns {
    static constexpr bool IS_LINE = false;
    static constexpr u32 SIZE = WARP;

    DEVICE explicit Warp(u32 width) : Columns(width) {
        line = lane() / width, lines = lines_in_warp;
    }

    static DEVICE u32 member() { return lane(); }
    static DEVICE void sync() { __syncwarp(); }

    // Combines a column's values, and gives the result to all of its lanes.
    template <class Monoid>
    DEVICE typename Monoid::Value all(typename Monoid::Value value) const {
        u32 used = lines_in_warp * width;
        for (u32 distance = width; distance < used; distance *= 2) {
            auto later = __shfl_sync(ALL_LANES, value, lane() + distance);
            if (lane() + distance < used) value = Monoid::then(value, later);
        }
        return of_column(value, column);
    }

    // Sums over the members. All of them have come here before any goes on.
    static DEVICE Scanned<u64> scan(u64 value) {
        sync();
        u64 through = warp_scan<Total>(value);
        return {through - value, __shfl_sync(ALL_LANES, through, WARP - 1)};
    }

    static DEVICE u32 search(const u32* rows, u32 from, u32 end, u32 bound) {
        while (end - from > 1) {
            u32 step = (end - from + WARP - 1) / WARP, own = from + lane() * step;
            from += (__popc(__ballot_sync(ALL_LANES, own < end && rows[own] < bound)) - 1) * step;
            end = lesser(end, from + step);
        }
        return end;
    }
};

struct Block : Warp {
    static constexpr u32 SIZE = LARGE_THREADS;

    DEVICE explicit Block(u32 width) : Warp(width) { line += warp() * lines, lines *= SIZE / WARP; }

    static DEVICE u32 member() { return threadIdx.x; }
    static DEVICE void sync() { __syncthreads(); }

    template <class Monoid>
    DEVICE typename Monoid::Value all(typename Monoid::Value value) const {
        __shared__ typename Monoid::Value of_warps[SIZE / WARP][WARP];
        of_warps[warp()][lane()] = Warp::all<Monoid>(value);
        sync();
        value = Monoid::identity();
        for (auto& of_warp : of_warps) value = Monoid::then(value, of_warp[lane()]);
        sync();
        return value;
    }

    static DEVICE Scanned<u64> scan(u64 value) { return block_scan<Total, SIZE>(value); }
};

}  // namespace forest
