// Splits one node, with a block or a warp as its team. The twin of `src/cpu/grow.rs`.
//
// All of a team's threads hold the same values, but for their shares of the rows. Totals are
// integers, so it does not matter how those are shared.
#pragma once
#include "choices.cuh"
#include "collectives.cuh"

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

struct Block {
    static constexpr u32 SIZE = LARGE_THREADS;
    static DEVICE u32 member() { return threadIdx.x; }
    static DEVICE void sync() { __syncthreads(); }

    template <class Monoid>
    static DEVICE Scanned<typename Monoid::Value> scan(typename Monoid::Value value) {
        return block_scan<Monoid, SIZE>(value);
    }
};

struct Warp {
    static constexpr u32 SIZE = WARP;
    static DEVICE u32 member() { return lane(); }
    static DEVICE void sync() { __syncwarp(); }

    // What is before is good only for sums.
    template <class Monoid>
    static DEVICE Scanned<typename Monoid::Value> scan(typename Monoid::Value value) {
        auto through = warp_scan<Monoid>(value);
        return {through - value, __shfl_sync(ALL_LANES, through, WARP - 1)};
    }
};

DEVICE u64 order_of(u64 bits) { return bits ^ (bits >> 63 ? ~0ull : 1ull << 63); }

DEVICE double target_of(u64 order) {
    return __longlong_as_double(order ^ (order >> 63 ? 1ull << 63 : ~0ull));
}

template <class Team>
struct Splitter {
    const GrowArguments& job;
    const Rules& rules;
    Node node;
    Seedling tree;
    u32* rows;
    const u32* weights;
    u64 weight = 0;
    // A target counts as its distance from the node's least, in whole steps of 1 / scale.
    double least_target = 0, scale = 1;

    struct Candidate {
        u32 feature;
        Cut cut;
        bool has_missing;
        u32 left_count = 0;
        double score = 0, unsplit = 0;
    };

    DEVICE Splitter(const GrowArguments& job, Node node)
        : job(job), rules(job.rules), node(node), tree(job.seedlings[node.tree]) {
        rows = job.rows + node.tree * job.stride + node.start;
        weights = job.weighted ? job.bag_weights + tree.bag * job.stride : nullptr;
    }

    template <class Monoid>
    static DEVICE typename Monoid::Value all(typename Monoid::Value value) {
        return Team::template scan<Monoid>(value).total;
    }

    template <class Visit>
    DEVICE void each_row(u32 from, u32 end, Visit visit) const {
        for (u32 at = from + Team::member(); at < end; at += Team::SIZE) visit(rows[at]);
    }

    DEVICE u64 weight_of(u32 row) const { return weights ? weights[row] : 1; }
    DEVICE double least_weight() const {
        return __longlong_as_double(rules.least_weight_share) * double(tree.weight);
    }

    // Finds the node's weight and scale, and tells whether it may be split.
    DEVICE bool prepare() {
        if (node.count < rules.least_split || node.depth >= rules.most_depth) return false;
        if (rules.criterion != SQUARED_ERROR && rows[node.count - 1] < job.targets[rows[0]])
            return false;
        if (weights) each_row(0, node.count, [&](u32 row) { weight += weights[row]; });
        weight = weights ? all<Total>(weight) : node.count;
        if (rules.criterion == SQUARED_ERROR) {
            u64 low = 0, high = 0;
            each_row(0, node.count, [&](u32 row) {
                u64 order = order_of(job.targets[row]);
                low = greater(low, ~order), high = greater(high, order);
            });
            low = ~all<Greatest<u64>>(low), high = all<Greatest<u64>>(high);
            if (low == high) return false;
            least_target = target_of(low);
            scale = scale_of(weight, target_of(high) - least_target);
        }
        return double(weight) >= 2 * least_weight();
    }

    // Where the rows end that have the class of the one at `from`.
    DEVICE u32 end_of_class(u32 from) const {
        u32 next = u32(job.targets[rows[from]]), end = node.count;
        while (from < end) {
            u32 middle = from + (end - from) / 2;
            if (rows[middle] < next) {
                from = middle + 1;
            } else {
                end = middle;
            }
        }
        return end;
    }

    // Scores a candidate, and tells whether it leaves enough on both sides.
    DEVICE bool score(Candidate& candidate) const {
        const u32* keys = job.keys + candidate.feature * job.stride;
        bool regression = rules.criterion == SQUARED_ERROR, plain = !regression && !weights;
        double left_terms = 0, right_terms = 0, terms = 0;
        u64 left_weight = 0;
        u32 left_count = 0;
        for (u32 from = 0, end; from < node.count; from = end) {
            end = regression ? node.count : end_of_class(from);
            u64 left = 0, both = 0;
            each_row(from, end, [&](u32 row) {
                u64 amount = weight_of(row);
                bool goes_left = candidate.cut.goes_left(keys[row]);
                if (goes_left) left_count++, left_weight += amount;
                if (regression)
                    amount *= u64((__longlong_as_double(job.targets[row]) - least_target) * scale);
                left += goes_left ? amount : 0, both += amount;
            });
            left = all<Total>(left), both = plain ? end - from : all<Total>(both);
            left_terms += term(rules.criterion, left);
            right_terms += term(rules.criterion, both - left);
            terms += term(rules.criterion, both);
        }
        candidate.left_count = left_count = all<Sum>(left_count);
        left_weight = weights ? all<Total>(left_weight) : left_count;
        candidate.score = purity(rules.criterion, left_terms, left_weight) +
                          purity(rules.criterion, right_terms, weight - left_weight);
        candidate.unsplit = purity(rules.criterion, terms, weight);
        return lesser(left_count, node.count - left_count) >= rules.least_leaf &&
               double(lesser(left_weight, weight - left_weight)) >= least_weight();
    }

    // The best candidate. If there is none, nothing is on its left.
    DEVICE Candidate choose() const {
        Candidate best = {};
        u64 key = draw(tree.key, node.slot);
        for (u32 place = 0, tried = 0; place < rules.features && tried < rules.candidates;
             place++) {
            u32 feature = feature_at(key, place, rules.features), low = 0, high = 0, top = 0;
            const u32* keys = job.keys + feature * job.stride;
            each_row(0, node.count, [&](u32 row) {
                u32 own = keys[row];
                low = greater(low, ~own), high = greater(high, own + 1), top = greater(top, own);
            });
            low = ~all<Greatest<u32>>(low), top = all<Greatest<u32>>(top);
            if (low == top) continue;
            bool has_missing = top == MISSING_KEY;
            high = has_missing ? all<Greatest<u32>>(high) - 1 : top;
            Candidate candidate = {feature, cut_between(draw(key, place), low, high, has_missing),
                                   has_missing};
            if (score(candidate) && (best.left_count == 0 || candidate.score > best.score))
                best = candidate;
            tried++;
        }
        return best;
    }

    // Moves the rows that go left before the others, and keeps both in order.
    DEVICE void partition(const Candidate& best) const {
        const u32* keys = job.keys + best.feature * job.stride;
        u32 *spare = job.spare + (rows - job.rows), lefts = 0;
        for (u32 first = 0; first < node.count; first += Team::SIZE) {
            u32 at = first + Team::member(), row = at < node.count ? rows[at] : 0;
            bool goes_left = at < node.count && best.cut.goes_left(keys[row]);
            auto scanned = Team::template scan<Sum>(goes_left);
            u32 before = lefts + scanned.before;
            if (at < node.count) spare[goes_left ? before : best.left_count + at - before] = row;
            lefts += scanned.total;
        }
        Team::sync();
        for (u32 at = Team::member(); at < node.count; at += Team::SIZE) rows[at] = spare[at];
        Team::sync();
    }

    // Makes the node a leaf and gives false, or splits it and gives its children.
    DEVICE bool split(Node& left, Node& right) {
        Candidate best = prepare() ? choose() : Candidate{};
        double share = greater(best.score - best.unsplit, 0.0) / double(tree.weight);
        u64 first = node.tree * job.stride;
        if (best.left_count == 0 ||
            share / scale / scale + 0x1p-52 < __longlong_as_double(rules.least_decrease)) {
            if (Team::member() == 0) job.leaves[first + node.start] = 1;
            return false;
        }
        partition(best);
        u32 lefts = best.left_count, rights = node.count - lefts;
        if (Team::member() == 0) {
            bool missing_left = best.has_missing ? best.cut.shift : lefts > rights;
            job.splits[first + node.slot] = {best.cut.bound - best.cut.shift,
                                             best.feature | (missing_left ? MISSING_LEFT : 0),
                                             node.slot + lefts};
            double whole = scale * __longlong_as_double(rules.target_range);
            atomicAdd(job.importances + u64(node.tree) * rules.features + best.feature,
                      u64(share / whole / whole * double(IMPORTANCE_UNIT)));
        }
        left = {node.tree, node.start, lefts, node.slot + 1, node.depth + 1};
        right = {node.tree, node.start + lefts, rights, node.slot + lefts, node.depth + 1};
        return true;
    }
};

}  // namespace forest
