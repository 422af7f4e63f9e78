// How trees are stored, on the GPU and on the host alike, and the kernels' arguments.
#pragma once
#include "prelude.cuh"

// A feature's value is a key that orders as its float does. This one is a missing value's.
constexpr u32 MISSING_KEY = 0xFFFFFFFF;
// In a split's feature: missing values go left.
constexpr u32 MISSING_LEFT = 0x80000000;
// In a leaf of classes: the rest is the index of its first share, and not its one class.
constexpr u32 MIXED = 0x80000000;

// A tree's splits are in preorder, and its leaves from left to right.
struct Split {
    // A row goes left if its key is at most this one.
    u32 cut;
    u32 feature;
    // How many splits the left subtree has.
    u32 left;
};

// One class's share of a leaf that has several.
struct Share {
    u32 label;
    // Whether it is the leaf's last.
    u32 last;
    // The bits of a double.
    u64 share;
};

constexpr u32 GINI = 0;
constexpr u32 ENTROPY = 1;
constexpr u32 SQUARED_ERROR = 2;

// A split's importance is a whole number of this part of the greatest possible.
constexpr u64 IMPORTANCE_UNIT = 1ull << 56;
constexpr u64 GOLDEN = 0x9E3779B97F4A7C15ull;

// What decides a node's fate. Its doubles are held as their bits.
struct Rules {
    u64 least_weight_share;
    u64 least_decrease;
    // The greatest target less the least.
    u64 target_range;
    u32 criterion;
    u32 features;
    u32 candidates;
    u32 most_depth;
    // The fewest rows of a node that is split, and of a leaf.
    u32 least_split;
    u32 least_leaf;
};

// What one tree grows from.
struct Seedling {
    u64 key;
    u64 weight;
    // How many rows it has.
    u32 count;
    // Which of the batch's lists of rows and weights are its own.
    u32 bag;
};

// A node is a range of its tree's rows. It has a slot for itself, and one for each split that
// there could be below it, in preorder. So a slot's number is the same on every device.
struct Node {
    u32 tree;
    u32 start;
    u32 count;
    u32 slot;
    u32 depth;
};

constexpr u32 LARGE_THREADS = 512;
constexpr u32 SMALL_THREADS = 128;
constexpr u32 SMALL_RESIDENT = 5;
// A few lanes grow all that is below a node of up to this many rows.
constexpr u32 SMALL_NODE = 32;

// The queues of nodes, which are also the places of their counts. Each of the last two has a
// second count, of the nodes that have been taken from it.
constexpr u32 LARGE = 0;
constexpr u32 MEDIUM = 1;
constexpr u32 SMALL = 2;
constexpr u32 SMALL_TAKEN = 3;
constexpr u32 MEDIUM_TAKEN = 4;
constexpr u32 COUNTS = 5;

struct GrowArguments {
    Rules rules;
    // Row by row, `pitch` keys apart. The rows are in the order of their classes.
    const u32* keys;
    // For each row, its target as a double's bits, or else the first row of the next class.
    const u64* targets;
    const Seedling* seedlings;
    // For each bag, `stride` apart: its rows in order, and the weight of every row.
    const u32* bag_rows;
    const u32* bag_weights;
    // For each tree, `stride` apart: its rows, room for as many, zeroed slots, and for each row a
    // zero, which becomes 1 if a leaf starts there.
    u32* rows;
    u32* spare;
    Split* splits;
    u32* leaves;
    // If `gathers` is set, room for `width` keys of each of those rows.
    u32* gathered;
    // For each tree and feature, a total.
    u64* importances;
    // For each tree, how many splits it has once it is packed.
    u32* sizes;
    // The nodes to split, and room for their children.
    const Node* nodes[3];
    Node* children[3];
    u32* counts;
    u64 stride;
    u32 node_counts[3];
    u32 pitch;
    // How many candidates are tried at once, up to the lanes of a warp.
    u32 width;
    // A warp splits a node of up to this many rows, and a block a larger one.
    u32 medium_node;
    u32 gathers;
    // Whether there are weights at all.
    u32 weighted;
};

constexpr u32 APPLY_THREADS = 256;

struct ApplyArguments {
    // Row by row, `features` floats.
    const u32* values;
    const Split* splits;
    // For each leaf its class, or the bits of its value.
    const u32* classes;
    const u64* means;
    const Share* shares;
    // For each row, `width` doubles. For a regression they are the first tree's value, and the sum
    // of the others' differences from it.
    u64* totals;
    // With no width, each row's leaf, `trees` apart.
    u32* leaves;
    u64 trees;
    u32 rows;
    u32 features;
    u32 split_count;
    u32 width;
    u32 is_regression;
    u32 is_first;
};

constexpr u32 EXPLAIN_THREADS = 64;

// A tree that is ready to be explained.
struct WeighedParts {
    const Split* splits;
    const u32* classes;
    const u64* means;
    const Share* shares;
    // The weight of the leaves before each, and then that of all.
    const u64* weights_before;
    // For each point of its quadrature two doubles: its place and its weight.
    const u64* points;
    u32 split_count;
    u32 point_count;
};

// What the path so far says of one feature.
struct Condition {
    // The bits of a double: the product of the shares at its splits.
    u64 share;
    // A bit for each row that follows all of those.
    u64 followers;
};

// A split on a walk's path.
struct Level {
    // The condition of its feature, before the walk came here.
    Condition before;
    u32 first;
    u32 size;
    u32 leaf;
    // How many of its steps are done: down the left edge, up it, down the right one, and up that.
    u32 steps;
};

// A walk is one tree's with one block of 32 rows. Walk w has block w % blocks, and tree w / blocks.
struct ExplainArguments {
    // Row by row, `features` floats.
    const u32* values;
    const WeighedParts* trees;
    // For each walk: the depth that it has reached, a level for each depth, and a condition for
    // each feature.
    u32* depths;
    Level* levels;
    Condition* conditions;
    // For each walk a double for each of its rows: for each depth and point, for each depth, value
    // and point, and for each feature and value.
    u64* products;
    u64* sums;
    u64* shapley;
    // The same as the last, for each block. The walks' are added to it.
    u64* totals;
    u32 rows;
    u32 blocks;
    u32 tree_count;
    u32 features;
    // How many numbers a prediction has.
    u32 value_count;
    u32 is_regression;
    // The most depths and points that any tree has.
    u32 most_depths;
    u32 most_points;
    // A launch takes so many steps of each walk, and the next goes on from there.
    u32 steps;
    u32 is_first;
};

// The kinds of number that another library's column may have.
constexpr u32 SIGNED_CELLS = 0;
constexpr u32 UNSIGNED_CELLS = 1;
constexpr u32 FLOAT_CELLS = 2;

struct ForeignColumn {
    const u8* cells;
    // How many cells lie from one row's to the next.
    u64 stride;
    u32 kind;
    // A float has 4 or 8.
    u32 bytes;
};

struct MatrixArguments {
    const ForeignColumn* columns;
    // Row by row, `features` floats.
    u32* values;
    // It is set if a cell is infinite, or so large that a float may merge it with another whole
    // number.
    u32* is_unusual;
    // For each row to train on, its place among those. It gets `pitch` keys.
    const u64* order;
    u32* keys;
    u64 rows;
    u32 features;
    u32 pitch;
};
