// Grows a batch of trees. Large nodes are split level by level, a block to each, and a warp grows
// all that is below a small one. Until a tree is packed, a split's `left` is its right child's
// slot.
#include "node.cuh"

using namespace forest;

namespace {

DEVICE void queue(const GrowArguments& job, Node node) {
    bool small = node.count <= SMALL_NODE;
    (small ? job.small : job.large)[atomicAdd(job.counts + small, 1u)] = node;
}

}  // namespace

// A block to a tree.
KERNEL(plant_trees, GrowArguments, LARGE_THREADS, 1) {
    Seedling tree = arguments.seedlings[blockIdx.x];
    const u32* from = arguments.bag_rows + tree.bag * arguments.stride;
    u32* rows = arguments.rows + blockIdx.x * arguments.stride;
    for (u32 at = threadIdx.x; at < tree.count; at += LARGE_THREADS) rows[at] = from[at];
    if (threadIdx.x == 0) queue(arguments, {blockIdx.x, 0, tree.count, 0, 0});
}

KERNEL(split_large, GrowArguments, LARGE_THREADS, 2) {
    Node left, right;
    bool split = Splitter<Block>(arguments, arguments.nodes[blockIdx.x]).split(left, right);
    if (split && threadIdx.x == 0) queue(arguments, left), queue(arguments, right);
}

KERNEL(grow_small, GrowArguments, SMALL_THREADS, 8) {
    u32 own = (blockIdx.x * SMALL_THREADS + threadIdx.x) / WARP;
    if (own >= arguments.node_count) return;
    // The larger child waits, so each that waits has halved the node.
    Node waiting[10] = {arguments.nodes[own]};
    static_assert(SMALL_NODE <= 1 << 8);
    for (u32 count = 1; count > 0;) {
        Node left, right;
        if (!Splitter<Warp>(arguments, waiting[--count]).split(left, right)) continue;
        waiting[count++] = left.count > right.count ? left : right;
        waiting[count++] = left.count > right.count ? right : left;
    }
}

// Closes the gaps between a tree's splits, and lists where its leaves start. A block to a tree.
KERNEL(pack_trees, GrowArguments, LARGE_THREADS, 1) {
    u64 first = blockIdx.x * arguments.stride;
    Split* splits = arguments.splits + first;
    u32 *leaves = arguments.leaves + first, *splits_before = arguments.spare + first;
    u32 count = arguments.seedlings[blockIdx.x].count, split_count = 0, leaf_count = 0;
    for (u32 start = 0; start < count; start += LARGE_THREADS) {
        u32 at = start + threadIdx.x;
        Split split = at < count ? splits[at] : Split{};
        bool is_leaf = at < count && leaves[at] != 0;
        auto scanned = block_scan<Sum, LARGE_THREADS>(u32(split.left != 0) | u32(is_leaf) << 16);
        u32 place = split_count + (scanned.before & 0xFFFF);
        if (at < count) splits_before[at] = place;
        if (split.left != 0) splits[place] = split;
        if (is_leaf) leaves[leaf_count + (scanned.before >> 16)] = at;
        split_count += scanned.total & 0xFFFF, leaf_count += scanned.total >> 16;
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < split_count; at += LARGE_THREADS)
        splits[at].left = splits_before[splits[at].left] - at - 1;
    if (threadIdx.x == 0) arguments.sizes[blockIdx.x] = split_count;
}
