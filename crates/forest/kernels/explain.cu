// Shapley values. A warp walks one tree with 32 rows, a row to a lane. `src/shapley.rs` has the
// method, and each lane does its arithmetic in the same order.
#include "choices.cuh"

namespace {

// The depth of a walk that is over.
constexpr u32 DONE = ~0u;

DEVICE double as_double(u64 bits) { return __longlong_as_double(bits); }

DEVICE double from_lane(double value, u32 from) {
    return as_double(__shfl_sync(ALL_LANES, __double_as_longlong(value), from));
}

// `f(t)` for a row that follows.
DEVICE double reach(double share, double t) { return share * (1.0 - t) + t; }

// The way from a split to one of its children.
struct Edge {
    // The child's subtree, as a level that has not begun.
    Level child;
    u32 depth;
    double share;
    double share_before;
    double share_after;
    // Whether this lane's row follows the feature's splits before this edge, and with it.
    bool followed;
    bool follows;
};

// What a point multiplies by, for a row that has followed so far.
struct Factors {
    double if_it_follows;
    double if_it_turns_away;
};

struct Walk {
    const ExplainArguments& arguments;
    WeighedParts tree;
    // Each is this lane's first, and its next is a warp further on.
    double* products;
    double* sums;
    double* shapley;

    DEVICE double weight(const Level& subtree) const {
        const u64* before = tree.weights_before + subtree.leaf;
        return double(before[subtree.size + 1] - before[0]);
    }

    DEVICE double& product(u32 depth, u32 point) const {
        return products[(u64(depth) * tree.point_count + point) * WARP];
    }

    DEVICE double& sum(u32 depth, u32 value, u32 point) const {
        u64 level = u64(depth) * arguments.value_count + value;
        return sums[(level * tree.point_count + point) * WARP];
    }

    // Visits each point with its factors. They take divisions and are the same for all rows, so
    // each lane works out those of one point.
    template <class Find, class Visit>
    DEVICE void each_point(Find find, Visit visit) const {
        for (u32 first = 0; first < tree.point_count; first += WARP) {
            const u64* point = tree.points + 2 * lesser(first + lane(), tree.point_count - 1);
            Factors own = find(as_double(point[0]), as_double(point[1]));
            for (u32 at = 0; at < lesser(WARP, tree.point_count - first); at++) {
                Factors factors = {from_lane(own.if_it_follows, at),
                                   from_lane(own.if_it_turns_away, at)};
                visit(first + at, factors);
            }
        }
    }

    DEVICE void add_leaf_value(u32 depth, u32 value, double amount) const {
        for (u32 point = 0; point < tree.point_count; point++)
            sum(depth, value, point) += amount * product(depth, point);
    }

    DEVICE void add_leaf(u32 depth, u32 leaf) const {
        if (arguments.is_regression) {
            const u64* means = tree.means + u64(leaf) * arguments.value_count;
            for (u32 value = 0; value < arguments.value_count; value++)
                add_leaf_value(depth, value,
                               as_double(means[value]) - as_double(tree.means[value]));
        } else if (u32 held = tree.classes[leaf]; held < MIXED) {
            add_leaf_value(depth, held, 1.0);
        } else {
            for (const Share* share = tree.shares + (held - MIXED);; share++) {
                add_leaf_value(depth, share->label, as_double(share->share));
                if (share->last) break;
            }
        }
    }

    DEVICE void go_down(const Edge& edge) const {
        auto find = [&](double place, double) {
            double old = reach(edge.share_before, place);
            return Factors{reach(edge.share_after, place) / old,
                           edge.share_after * (1.0 - place) / old};
        };
        each_point(find, [&](u32 point, Factors factors) {
            double if_it_followed = edge.follows ? factors.if_it_follows : factors.if_it_turns_away;
            double factor = edge.followed ? if_it_followed : edge.share;
            product(edge.depth, point) = product(edge.depth - 1, point) * factor;
            for (u32 value = 0; value < arguments.value_count; value++)
                sum(edge.depth, value, point) = 0.0;
        });
        if (edge.child.size == 0) add_leaf(edge.depth, edge.child.leaf);
    }

    DEVICE void go_up(const Edge& edge, u32 feature) const {
        auto find = [&](double place, double weight) {
            double old = (1.0 - edge.share_before) / reach(edge.share_before, place);
            return Factors{
                weight * ((1.0 - edge.share_after) / reach(edge.share_after, place) - old),
                weight * (-1.0 / (1.0 - place) - old)};
        };
        double* own_shapley = shapley + u64(feature) * arguments.value_count * WARP;
        each_point(find, [&](u32 point, Factors factors) {
            double if_it_followed = edge.follows ? factors.if_it_follows : factors.if_it_turns_away;
            double gain = edge.followed ? if_it_followed : 0.0;
            for (u32 value = 0; value < arguments.value_count; value++) {
                double below = sum(edge.depth, value, point);
                double above = sum(edge.depth - 1, value, point);
                own_shapley[value * WARP] += gain * below;
                sum(edge.depth - 1, value, point) = above + below;
            }
        });
    }
};

DEVICE Level part_of(const Level& parent, const Split& split, bool is_left) {
    if (is_left) return {{}, parent.first + 1, split.left, parent.leaf, 0};
    u32 passed = split.left + 1;
    return {{}, parent.first + passed, parent.size - passed, parent.leaf + passed, 0};
}

DEVICE double* lane_part(u64* all, u64 walk, u64 each) {
    return reinterpret_cast<double*>(all) + walk * each * WARP + lane();
}

}  // namespace

KERNEL(walk_trees, ExplainArguments, EXPLAIN_THREADS, 16) {
    u64 number = u64(blockIdx.x) * (EXPLAIN_THREADS / WARP) + warp();
    if (number >= u64(arguments.blocks) * arguments.tree_count) return;
    u64 products = u64(arguments.most_depths) * arguments.most_points;
    u64 totals = u64(arguments.features) * arguments.value_count;
    Walk walk = {arguments, arguments.trees[number / arguments.blocks],
                 lane_part(arguments.products, number, products),
                 lane_part(arguments.sums, number, products * arguments.value_count),
                 lane_part(arguments.shapley, number, totals)};
    Level* levels = arguments.levels + number * arguments.most_depths;
    Condition* conditions = arguments.conditions + number * arguments.features;
    u32 row = lesser(u32(number % arguments.blocks) * WARP + lane(), arguments.rows - 1);
    const u32* values = arguments.values + u64(row) * arguments.features;

    u32 depth = walk.tree.split_count == 0 ? DONE : 0;
    if (arguments.is_first) {
        for (u32 feature = lane(); feature < arguments.features; feature += WARP)
            conditions[feature] = {u64(__double_as_longlong(1.0)), ALL_LANES};
        for (u32 point = 0; point < walk.tree.point_count; point++) {
            walk.product(0, point) = 1.0;
            for (u32 value = 0; value < arguments.value_count; value++)
                walk.sum(0, value, point) = 0.0;
        }
        for (u64 total = 0; total < totals; total++) walk.shapley[total * WARP] = 0.0;
        if (lane() == 0) levels[0] = {{}, 0, walk.tree.split_count, 0, 0};
    } else {
        depth = arguments.depths[number];
    }

    // The levels and the conditions are the whole warp's. Its first lane writes them.
    for (u32 step = 0; step < arguments.steps && depth != DONE; step++) {
        __syncwarp();
        Level level = levels[depth];
        Split split = walk.tree.splits[level.first];
        u32 feature = split.feature & ~MISSING_LEFT;
        if (level.steps == 0) level.before = conditions[feature];
        bool is_left = level.steps < 2;
        bool goes_down = level.steps % 2 == 0;

        Edge edge;
        edge.child = part_of(level, split, is_left);
        edge.depth = depth + 1;
        edge.share = walk.weight(edge.child) / walk.weight(level);
        edge.share_before = as_double(level.before.share);
        edge.share_after = edge.share_before * edge.share;
        edge.followed = level.before.followers >> lane() & 1;
        bool takes = forest::sends_left(split, forest::key_of_feature(values[feature])) == is_left;
        edge.follows = edge.followed && takes;
        Condition after = {u64(__double_as_longlong(edge.share_after)),
                           __ballot_sync(ALL_LANES, edge.follows)};

        // Below a leaf's edge there is nothing, so it is both steps at once.
        bool descends = goes_down && edge.child.size > 0;
        if (goes_down) walk.go_down(edge);
        if (!descends) walk.go_up(edge, feature);
        level.steps += goes_down && !descends ? 2 : 1;
        __syncwarp();
        if (lane() == 0) {
            levels[depth] = level;
            conditions[feature] = descends ? after : level.before;
            if (descends) levels[depth + 1] = edge.child;
        }
        depth = descends ? depth + 1 : level.steps == 4 ? depth - 1 : depth;
    }
    __syncwarp();
    if (lane() == 0) arguments.depths[number] = depth;
}

// Adds the walks to their blocks' totals, tree after tree.
KERNEL(add_walks, ExplainArguments, APPLY_THREADS, 4) {
    u64 count = u64(arguments.blocks) * arguments.features * arguments.value_count * WARP;
    u64 own = u64(blockIdx.x) * APPLY_THREADS + threadIdx.x;
    if (own >= count) return;
    double total = as_double(arguments.totals[own]);
    for (u32 tree = 0; tree < arguments.tree_count; tree++)
        total += as_double(arguments.shapley[tree * count + own]);
    arguments.totals[own] = __double_as_longlong(total);
}
