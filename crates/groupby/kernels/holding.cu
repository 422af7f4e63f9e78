// The group-by that also holds values, for medians and quantiles. Each record of a batch has a
// place for its own. Once all groups are known, `place_values` moves each to its group's segment.
// `src/held` must agree.
#include "groupby/kernels/aggregate.cuh"

namespace {

struct HoldValues {
    const HoldArguments& job;

    DEVICE void operator()(u32 row, const Record& record, const Values& values, u32 group) const {
        ROLLED
        for (u32 at = 0; at < job.held_count; at++) {
            Number value = values.get(job.aggregate, record, job.held[at]);
            if (!value.is_present()) continue;
            u64 place = u64(at) * job.stride + row;
            job.tags[place] = (group + 1) | (value.kind == 0 ? 0 : HELD_DOUBLE);
            job.words[place] = value.kind == 0
                                   ? value.bits
                                   : __double_as_longlong(to_double(record.table.powers, value));
        }
    }
};

}  // namespace

KERNEL(hold_rows, HoldArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<false>(arguments.aggregate, HoldValues{arguments});
}
KERNEL(hold_by_expressions, HoldArguments, BLOCK_THREADS, RESIDENT_BLOCKS) {
    aggregate<true>(arguments.aggregate, HoldValues{arguments});
}

KERNEL(place_values, PlaceArguments, PLACE_THREADS, 4) {
    u32 own = blockIdx.x * PLACE_THREADS + threadIdx.x;
    u32 tag = own < arguments.count ? arguments.tags[own] : 0;
    u32 present = __ballot_sync(ALL_LANES, tag != 0);
    if (present == 0) return;
    u32 segment = tag ? arguments.segments[(tag & ~HELD_DOUBLE) - 1] : 0;
    // The lanes of the first lane's segment take their places together, as all do with one group.
    u32 leader = __ffs(present) - 1;
    bool follows = __shfl_sync(ALL_LANES, segment, leader) == segment && tag != 0;
    u32 followers = __ballot_sync(ALL_LANES, follows);
    u64 place = 0;
    if (lane() == leader || (tag != 0 && !follows))
        place = atomicAdd(arguments.cursors + segment, u64(follows ? __popc(followers) : 1));
    u64 first = __shfl_sync(ALL_LANES, place, leader);
    if (follows) place = first + __popc(followers & lanes_below());
    if (tag == 0) return;
    i64 word = arguments.words[own];
    if (arguments.fractional) {
        if (!(tag & HELD_DOUBLE)) word = __double_as_longlong(double(word));
        if (word < 0) word ^= SIGN - 1;
    } else if (tag & HELD_DOUBLE) {
        word = i64(__longlong_as_double(word));
    }
    arguments.placed[place] = word;
}
