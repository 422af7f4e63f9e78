// Grows a batch of trees. Large and medium nodes are split level by level, by a block or a warp
// each, and a line grows all that is below a small one. Until a tree is packed, a split's `left` is
// its right child's slot.
#include "node.cuh"

using namespace forest;

namespace {

DEVICE void queue(const GrowArguments& job, Node node) {
    if (is_finished(job, node)) return make_leaf(job, node);
    u32 size = node.count <= SMALL_NODE ? SMALL : node.count <= job.medium_node ? MEDIUM : LARGE;
    job.children[size][atomicAdd(job.counts + size, 1u)] = node;
}

template <bool PLAIN, class Team>
DEVICE void split(const GrowArguments& job, const Team& team, Node node) {
    Node left, right;
    if (Splitter<Team, PLAIN>(job, team, node).split(left, right) && team.member() < 2)
        queue(job, team.member() == 0 ? left : right);
}

// A block for each large node, and then some whose warps take one medium node after another. The
// largest nodes were queued last, and must start first.
template <bool PLAIN>
DEVICE void split_level(const GrowArguments& job) {
    if (u32 large = job.node_counts[LARGE]; blockIdx.x < large)
        return split<PLAIN>(job, Block(job.width), job.nodes[LARGE][large - 1 - blockIdx.x]);
    for (Warp team(job.width);;) {
        u32 taken = team.of_column(lane() == 0 ? atomicAdd(job.counts + MEDIUM_TAKEN, 1u) : 0, 0);
        if (taken >= job.node_counts[MEDIUM]) return;
        split<PLAIN>(job, team, job.nodes[MEDIUM][taken]);
    }
}

template <bool PLAIN>
DEVICE void grow_small(const GrowArguments& job) {
    // The larger child waits, so each that waits has halved the node.
    Node waiting[5];
    static_assert(SMALL_NODE <= 1 << 5);
    Line team(job.width);
    bool may_take = !team.is_left_over();
    for (u32 count = 0;;) {
        bool takes = may_take && count == 0;
        u32 taken = takes && team.column == 0 ? atomicAdd(job.counts + SMALL_TAKEN, 1u) : 0;
        taken = team.of_column(taken, 0);
        if (takes) may_take = taken < job.node_counts[SMALL];
        if (takes && may_take) waiting[count++] = job.nodes[SMALL][taken];
        if (!__any_sync(ALL_LANES, count > 0)) return;
        Node node = count > 0 ? waiting[--count] : Node{}, left, right;
        if (!Splitter<Line, PLAIN>(job, team, node).split(left, right)) continue;
        auto push = [&](Node child) {
            if (!is_finished(job, child)) {
                waiting[count++] = child;
            } else if (team.column == 0) {
                make_leaf(job, child);
            }
        };
        push(left.count > right.count ? left : right);
        push(left.count > right.count ? right : left);
    }
}

}  // namespace

// A block to a tree.
KERNEL(plant_trees, GrowArguments, LARGE_THREADS, 1) {
    Seedling tree = arguments.seedlings[blockIdx.x];
    const u32* from = arguments.bag_rows + tree.bag * arguments.stride;
    u32* rows = arguments.rows + blockIdx.x * arguments.stride;
    for (u32 at = threadIdx.x; at < tree.count; at += LARGE_THREADS) rows[at] = from[at];
    __syncthreads();
    if (threadIdx.x == 0) queue(arguments, {blockIdx.x, 0, tree.count, 0, 0});
}

KERNEL(split_level_plain, GrowArguments, LARGE_THREADS, 1) { split_level<true>(arguments); }
KERNEL(split_level_any, GrowArguments, LARGE_THREADS, 2) { split_level<false>(arguments); }
KERNEL(grow_small_plain, GrowArguments, SMALL_THREADS, SMALL_RESIDENT) {
    grow_small<true>(arguments);
}
KERNEL(grow_small_any, GrowArguments, SMALL_THREADS, SMALL_RESIDENT) {
    grow_small<false>(arguments);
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
