// The passes over one long array.
#include "grid.cuh"
#include "sift.cuh"

using namespace selection;

KERNEL(sift_few_32, SiftArguments, SIFT_THREADS, 2) { sift<u32, true>(arguments); }
KERNEL(sift_few_64, SiftArguments, SIFT_THREADS, 2) { sift<u64, true>(arguments); }
KERNEL(sift_many_32, SiftArguments, SIFT_THREADS, 2) { sift<u32, false>(arguments); }
KERNEL(sift_many_64, SiftArguments, SIFT_THREADS, 2) { sift<u64, false>(arguments); }
KERNEL(count_grid_32, GridArguments, SIFT_THREADS, 2) { count_grid<u32>(arguments); }
KERNEL(count_grid_64, GridArguments, SIFT_THREADS, 2) { count_grid<u64>(arguments); }
KERNEL(keep_grid_32, GridArguments, SIFT_THREADS, 2) { keep_grid<u32>(arguments); }
KERNEL(keep_grid_64, GridArguments, SIFT_THREADS, 2) { keep_grid<u64>(arguments); }
KERNEL(gather_keys_32, GatherArguments, SIFT_THREADS, 2) { gather<u32>(arguments); }
KERNEL(gather_keys_64, GatherArguments, SIFT_THREADS, 2) { gather<u64>(arguments); }
KERNEL(sample_keys_32, SampleArguments, SAMPLE_THREADS, 1) { sample<u32>(arguments); }
KERNEL(sample_keys_64, SampleArguments, SAMPLE_THREADS, 1) { sample<u64>(arguments); }

KERNEL(pick_keys, PickArguments, SAMPLE_THREADS, 1) {
    u64 own = u64(blockIdx.x) * SAMPLE_THREADS + threadIdx.x;
    if (own >= arguments.count) return;
    u64 index = arguments.array.first + arguments.places[own];
    arguments.places[own] = load_key<u64>(arguments.array, index);
}
