// Splits one node with a team. The twin of `src/cpu/grow.rs`.
//
// All of a column's threads hold the same values, but for their shares of the rows. Totals are
// integers, so it does not matter how those are shared.
#pragma once
#include "choices.cuh"

namespace forest {

DEVICE u64 order_of(u64 bits) { return bits ^ (bits >> 63 ? ~0ull : 1ull << 63); }

DEVICE double target_of(u64 order) {
    return __longlong_as_double(order ^ (order >> 63 ? 1ull << 63 : ~0ull));
}

DEVICE void make_leaf(const GrowArguments& job, Node node) {
    job.leaves[node.tree * job.stride + node.start] = 1;
}

// Whether a node is a leaf by its size, its depth or its one class.
DEVICE bool is_finished(const GrowArguments& job, Node node) {
    const u32* rows = job.rows + node.tree * job.stride + node.start;
    return node.count < job.rules.least_split || node.depth >= job.rules.most_depth ||
           (job.rules.criterion != SQUARED_ERROR && rows[node.count - 1] < job.targets[rows[0]]);
}

struct Candidate {
    u32 place, feature;
    Cut cut;
    u32 has_missing;
    // None if the candidate is no good.
    u32 left_count;
    // In a small node, a bit for each row that goes left.
    u32 sides;
    double score;
};

// It is PLAIN if rows have classes and no weights.
template <class Team, bool PLAIN>
struct Splitter {
    // How many rows a thread asks for before it waits for the first.
    static constexpr u32 AHEAD = PLAIN && !Team::IS_LINE ? 16 : 4;

    const GrowArguments& job;
    const Rules& rules;
    const Team& team;
    Node node;
    const Seedling& tree;
    u32* rows;
    // The first place of the shuffle whose keys have been gathered.
    u32 gathered_place = 0;
    u64 weight = 0;
    // A target counts as its distance from the node's least, in whole steps of 1 / scale.
    double least_target = 0, scale = 1;
    double unsplit = 0;

    struct Row {
        u32 key, weight;
        u64 target;
    };

    DEVICE Splitter(const GrowArguments& job, const Team& team, Node node)
        : job(job), rules(job.rules), team(team), node(node), tree(job.seedlings[node.tree]) {
        rows = job.rows + node.tree * job.stride + node.start;
    }

    DEVICE bool is_regression() const { return !PLAIN && rules.criterion == SQUARED_ERROR; }
    DEVICE bool is_weighted() const { return !PLAIN && job.weighted; }
    DEVICE bool gathers() const { return !Team::IS_LINE && job.gathers; }
    DEVICE u32* gathered(u32 column) const {
        return job.gathered + u64(rows - job.rows) * job.width + column;
    }
    DEVICE double least_weight() const {
        return __longlong_as_double(rules.least_weight_share) * double(tree.weight);
    }

    // Visits this line's rows of a range. Their keys are those of `feature`, or the gathered ones.
    template <bool GATHERED, class Visit>
    DEVICE void each_row(u32 feature, u32 from, u32 end, Visit visit) const {
        if (team.is_left_over()) return;
        const u32* keys = GATHERED ? gathered(team.column) : job.keys + feature;
        const u32* weights = is_weighted() ? job.bag_weights + tree.bag * job.stride : nullptr;
        for (u32 first = from + team.line; first < end; first += AHEAD * team.lines) {
            Row held[AHEAD];
            UNROLL
            for (u32 step = 0; step < AHEAD; step++) {
                u32 at = lesser(first + step * team.lines, end - 1), row = rows[at];
                held[step] = {keys[GATHERED ? u64(at) * job.width : u64(row) * job.pitch],
                              is_weighted() ? weights[row] : 1,
                              is_regression() ? job.targets[row] : 0};
            }
            UNROLL
            for (u32 step = 0; step < AHEAD; step++) {
                if (u32 at = first + step * team.lines; at < end) visit(at, held[step]);
            }
        }
    }

    // Draws a candidate's cut, and tells whether its feature varies. The same read finds the node's
    // weight and scale, by which it may turn out to be a leaf: then it is no longer `open`.
    DEVICE bool draw_cut(Candidate& candidate, u64 random, bool& open) {
        u32 low = 0, high = 0, top = 0, *copy = gathered(team.column);
        u64 total = 0, low_target = 0, high_target = 0;
        if (gathers()) team.sync();
        each_row<false>(candidate.feature, 0, open ? node.count : 0, [&](u32 at, Row row) {
            low = greater(low, ~row.key), high = greater(high, row.key + 1);
            top = greater(top, row.key), total += row.weight;
            u64 order = order_of(row.target);
            low_target = greater(low_target, ~order), high_target = greater(high_target, order);
            if (gathers()) copy[u64(at) * job.width] = row.key;
        });
        if (gathers()) team.sync();
        if (!open) return false;
        weight = is_weighted() ? team.template all<Total>(total) : node.count;
        open = double(weight) >= 2 * least_weight();
        if (is_regression()) {
            low_target = ~team.template all<Greatest<u64>>(low_target);
            high_target = team.template all<Greatest<u64>>(high_target);
            open &= low_target != high_target;
            least_target = target_of(low_target);
            scale = scale_of(weight, target_of(high_target) - least_target);
        }
        low = ~team.template all<Greatest<u32>>(low), top = team.template all<Greatest<u32>>(top);
        high = team.template all<Greatest<u32>>(high) - 1;
        candidate.has_missing = top == MISSING_KEY;
        candidate.cut = cut_between(random, low, high, candidate.has_missing);
        return open && low != top;
    }

    // Where the rows end that have the class of the one at `from`.
    DEVICE u32 end_of_class(u32 from) const {
        u32 last = node.count - 1, next = u32(job.targets[rows[from]]);
        return rows[last] < next ? node.count : Team::search(rows, from, last, next);
    }

    // Scores a candidate, and tells whether it leaves enough on both sides.
    DEVICE bool score(Candidate& candidate) {
        double left_terms = 0, right_terms = 0, terms = 0;
        u64 left_weight = 0;
        u32 left_count = 0;
        for (u32 from = 0, end; from < node.count; from = end) {
            end = is_regression() ? node.count : end_of_class(from);
            u64 left = 0, both = 0;
            u32 lefts = 0;
            auto count = [&](u32 at, Row row) {
                bool goes_left = candidate.cut.goes_left(row.key);
                u64 amount = row.weight;
                if (is_regression())
                    amount *= u64((__longlong_as_double(row.target) - least_target) * scale);
                if (!PLAIN && goes_left) left += amount, left_weight += row.weight;
                lefts += goes_left, both += amount;
                if (Team::IS_LINE) candidate.sides |= u32(goes_left) << at;
            };
            if (gathers()) {
                each_row<true>(candidate.feature, from, end, count);
            } else {
                each_row<false>(candidate.feature, from, end, count);
            }
            left_count += lefts = team.template all<Sum>(lefts);
            left = PLAIN ? lefts : team.template all<Total>(left);
            both = PLAIN ? end - from : team.template all<Total>(both);
            left_terms += term(rules.criterion, left);
            right_terms += term(rules.criterion, both - left);
            terms += term(rules.criterion, both);
        }
        candidate.left_count = left_count;
        left_weight = is_weighted() ? team.template all<Total>(left_weight) : left_count;
        candidate.score = purity(rules.criterion, left_terms, left_weight) +
                          purity(rules.criterion, right_terms, weight - left_weight);
        unsplit = purity(rules.criterion, terms, weight);
        return lesser(left_count, node.count - left_count) >= rules.least_leaf &&
               double(lesser(left_weight, weight - left_weight)) >= least_weight();
    }

    // The best of this column's candidates. The columns go through the shuffle side by side.
    DEVICE Candidate try_candidates() {
        Candidate best = {};
        best.score = -1e308;
        u64 key = draw(tree.key, node.slot);
        bool open = node.count > 0;
        for (u32 first = 0, tried = 0; first < rules.features && __any_sync(ALL_LANES, open);
             first += team.width) {
            Candidate own = {};
            own.place = first + team.column,
            own.feature = feature_at(team, key, first, rules.features);
            bool varies = draw_cut(own, draw(key, own.place), open) && own.place < rules.features;
            u32 votes = team.votes(varies), earlier = __popc(votes & ((1u << team.column) - 1));
            bool is_tried = varies && tried + earlier < rules.candidates;
            if (votes != 0 && score(own) && is_tried && own.score > best.score) best = own;
            tried += __popc(votes), gathered_place = first;
            open &= tried < rules.candidates;
        }
        return best;
    }

    // The best of all columns' candidates, and the earliest among equals.
    DEVICE Candidate choose(Candidate own) const {
        for (u32 distance = 1; distance < team.width; distance *= 2) {
            u32 column = lesser(team.column + distance, team.width - 1);
            double score = team.of_column(own.score, column);
            u32 place = team.of_column(own.place, column);
            if (score > own.score || (score == own.score && place < own.place))
                own.score = score, own.place = place;
        }
        u32 place = team.of_column(own.place, 0), column = place % team.width;
        auto its = [&](u32 value) { return team.of_column(value, column); };
        return {place,
                its(own.feature),
                {its(own.cut.shift), its(own.cut.bound)},
                its(own.has_missing),
                its(own.left_count),
                its(own.sides),
                team.of_column(own.score, 0)};
    }

    // Moves the rows that go left before the others, and keeps both in order.
    DEVICE void partition(const Candidate& best) const {
        u32 *spare = job.spare + (rows - job.rows), count = best.left_count ? node.count : 0;
        if constexpr (Team::IS_LINE) {
            for (u32 at = team.column; at < count; at += team.width) {
                u32 before = __popc(best.sides & ((1u << at) - 1));
                spare[best.sides >> at & 1 ? before : best.left_count + at - before] = rows[at];
            }
            team.sync();
            for (u32 at = team.column; at < count; at += team.width) rows[at] = spare[at];
        } else {
            // Four rows are scanned at once, each in 16 bits.
            constexpr u32 STEPS = 4;
            bool is_gathered = gathers() && best.place >= gathered_place;
            const u32* keys =
                is_gathered ? gathered(best.place % team.width) : job.keys + best.feature;
            for (u32 first = team.member(), lefts = 0; first - team.member() < count;
                 first += STEPS * Team::SIZE) {
                u32 held[STEPS];
                u64 sides = 0;
                UNROLL
                for (u32 step = 0; step < STEPS; step++) {
                    u32 own = first + step * Team::SIZE, at = lesser(own, count - 1);
                    held[step] = rows[at];
                    u32 key = keys[is_gathered ? u64(at) * job.width : u64(held[step]) * job.pitch];
                    sides |= u64(best.cut.goes_left(key) & (own < count)) << 16 * step;
                }
                Scanned<u64> scanned = Team::scan(sides);
                UNROLL
                for (u32 step = 0; step < STEPS; step++) {
                    u32 at = first + step * Team::SIZE;
                    u32 before = lefts + u16(scanned.before >> 16 * step);
                    u32* to = sides >> 16 * step & 1 ? rows + before : spare + (at - before);
                    if (at < count) *to = held[step];
                    lefts += u16(scanned.total >> 16 * step);
                }
            }
            team.sync();
            for (u32 at = best.left_count + team.member(); at < count; at += Team::SIZE)
                rows[at] = spare[at - best.left_count];
        }
        team.sync();
    }

    // Makes the node a leaf and gives false, or splits it and gives its children.
    DEVICE bool split(Node& left, Node& right) {
        Candidate best = choose(try_candidates());
        double share = greater(best.score - unsplit, 0.0) / double(tree.weight);
        double decrease = PLAIN ? share : share / scale / scale;
        if (node.count == 0 || decrease + 0x1p-52 < __longlong_as_double(rules.least_decrease))
            best.left_count = 0;
        partition(best);
        u32 lefts = best.left_count, rights = node.count - lefts;
        if (lefts == 0) {
            if (team.member() == 0 && node.count > 0) make_leaf(job, node);
            return false;
        }
        if (team.member() == 0) {
            bool missing_left = best.has_missing ? best.cut.shift : lefts > rights;
            job.splits[node.tree * job.stride + node.slot] = {
                best.cut.bound - best.cut.shift, best.feature | (missing_left ? MISSING_LEFT : 0),
                node.slot + lefts};
            double whole = scale * __longlong_as_double(rules.target_range);
            atomicAdd(job.importances + u64(node.tree) * rules.features + best.feature,
                      u64((PLAIN ? share : share / whole / whole) * double(IMPORTANCE_UNIT)));
        }
        left = {node.tree, node.start, lefts, node.slot + 1, node.depth + 1};
        right = {node.tree, node.start + lefts, rights, node.slot + lefts, node.depth + 1};
        return true;
    }
};

}  // namespace forest
