// @generated from kernels/layout.h by `cargo xtask kernels`. Do not edit.

//! How trees are stored, on the GPU and on the host alike, and the kernels' arguments.
#![allow(dead_code, missing_docs)]
#![cfg_attr(rustfmt, rustfmt::skip)]

/// A feature's value is a key that orders as its float does. This one is a missing value's.
pub const MISSING_KEY: u32 = 0xFFFFFFFF;
/// In a split's feature: missing values go left.
pub const MISSING_LEFT: u32 = 0x80000000;
/// In a leaf of classes: the rest is the index of its first share, and not its one class.
pub const MIXED: u32 = 0x80000000;

/// A tree's splits are in preorder, and its leaves from left to right.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Split {
    /// A row goes left if its key is at most this one.
    pub cut: u32,
    pub feature: u32,
    /// How many splits the left subtree has.
    pub left: u32,
}

/// One class's share of a leaf that has several.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Share {
    pub label: u32,
    /// Whether it is the leaf's last.
    pub last: u32,
    /// The bits of a double.
    pub share: u64,
}

pub const GINI: u32 = 0;
pub const ENTROPY: u32 = 1;
pub const SQUARED_ERROR: u32 = 2;

/// A split's importance is a whole number of this part of the greatest possible.
pub const IMPORTANCE_UNIT: u64 = 1 << 56;
pub const GOLDEN: u64 = 0x9E3779B97F4A7C15;

/// What decides a node's fate. Its doubles are held as their bits.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Rules {
    pub least_weight_share: u64,
    pub least_decrease: u64,
    /// The greatest target less the least.
    pub target_range: u64,
    pub criterion: u32,
    pub features: u32,
    pub candidates: u32,
    pub most_depth: u32,
    /// The fewest rows of a node that is split, and of a leaf.
    pub least_split: u32,
    pub least_leaf: u32,
}

/// What one tree grows from.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Seedling {
    pub key: u64,
    pub weight: u64,
    /// How many rows it has.
    pub count: u32,
    /// Which of the batch's lists of rows and weights are its own.
    pub bag: u32,
}

/// A node is a range of its tree's rows. It has a slot for itself, and one for each split that
/// there could be below it, in preorder. So a slot's number is the same on every device.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Node {
    pub tree: u32,
    pub start: u32,
    pub count: u32,
    pub slot: u32,
    pub depth: u32,
}

pub const LARGE_THREADS: u32 = 512;
pub const SMALL_THREADS: u32 = 128;
pub const SMALL_RESIDENT: u32 = 5;
/// A few lanes grow all that is below a node of up to this many rows.
pub const SMALL_NODE: u32 = 32;

/// The queues of nodes, which are also the places of their counts. Each of the last two has a
/// second count, of the nodes that have been taken from it.
pub const LARGE: u32 = 0;
pub const MEDIUM: u32 = 1;
pub const SMALL: u32 = 2;
pub const SMALL_TAKEN: u32 = 3;
pub const MEDIUM_TAKEN: u32 = 4;
pub const COUNTS: u32 = 5;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct GrowArguments {
    pub rules: Rules,
    /// Row by row, `pitch` keys apart. The rows are in the order of their classes.
    pub keys: gpu::Pointer<u32>,
    /// For each row, its target as a double's bits, or else the first row of the next class.
    pub targets: gpu::Pointer<u64>,
    pub seedlings: gpu::Pointer<Seedling>,
    /// For each bag, `stride` apart: its rows in order, and the weight of every row.
    pub bag_rows: gpu::Pointer<u32>,
    pub bag_weights: gpu::Pointer<u32>,
    /// For each tree, `stride` apart: its rows, room for as many, zeroed slots, and for each row a
    /// zero, which becomes 1 if a leaf starts there.
    pub rows: gpu::Pointer<u32>,
    pub spare: gpu::Pointer<u32>,
    pub splits: gpu::Pointer<Split>,
    pub leaves: gpu::Pointer<u32>,
    /// If `gathers` is set, room for `width` keys of each of those rows.
    pub gathered: gpu::Pointer<u32>,
    /// For each tree and feature, a total.
    pub importances: gpu::Pointer<u64>,
    /// For each tree, how many splits it has once it is packed.
    pub sizes: gpu::Pointer<u32>,
    /// The nodes to split, and room for their children.
    pub nodes: [gpu::Pointer<Node>; 3],
    pub children: [gpu::Pointer<Node>; 3],
    pub counts: gpu::Pointer<u32>,
    pub stride: u64,
    pub node_counts: [u32; 3],
    pub pitch: u32,
    /// How many candidates are tried at once, up to the lanes of a warp.
    pub width: u32,
    /// A warp splits a node of up to this many rows, and a block a larger one.
    pub medium_node: u32,
    pub gathers: u32,
    /// Whether there are weights at all.
    pub weighted: u32,
}

pub const APPLY_THREADS: u32 = 256;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ApplyArguments {
    /// Row by row, `features` floats.
    pub values: gpu::Pointer<u32>,
    pub splits: gpu::Pointer<Split>,
    /// For each leaf its class, or the bits of its value.
    pub classes: gpu::Pointer<u32>,
    pub means: gpu::Pointer<u64>,
    pub shares: gpu::Pointer<Share>,
    /// For each row, `width` doubles. For a regression they are the first tree's value, and the sum
    /// of the others' differences from it.
    pub totals: gpu::Pointer<u64>,
    /// With no width, each row's leaf, `trees` apart.
    pub leaves: gpu::Pointer<u32>,
    pub trees: u64,
    pub rows: u32,
    pub features: u32,
    pub split_count: u32,
    pub width: u32,
    pub is_regression: u32,
    pub is_first: u32,
}

pub const EXPLAIN_THREADS: u32 = 64;

/// A tree that is ready to be explained.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WeighedParts {
    pub splits: gpu::Pointer<Split>,
    pub classes: gpu::Pointer<u32>,
    pub means: gpu::Pointer<u64>,
    pub shares: gpu::Pointer<Share>,
    /// The weight of the leaves before each, and then that of all.
    pub weights_before: gpu::Pointer<u64>,
    /// For each point of its quadrature two doubles: its place and its weight.
    pub points: gpu::Pointer<u64>,
    pub split_count: u32,
    pub point_count: u32,
}

/// What the path so far says of one feature.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Condition {
    /// The bits of a double: the product of the shares at its splits.
    pub share: u64,
    /// A bit for each row that follows all of those.
    pub followers: u64,
}

/// A split on a walk's path.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Level {
    /// The condition of its feature, before the walk came here.
    pub before: Condition,
    pub first: u32,
    pub size: u32,
    pub leaf: u32,
    /// How many of its steps are done: down the left edge, up it, down the right one, and up that.
    pub steps: u32,
}

/// A walk is one tree's with one block of 32 rows. Walk w has block w % blocks, and tree w / blocks.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ExplainArguments {
    /// Row by row, `features` floats.
    pub values: gpu::Pointer<u32>,
    pub trees: gpu::Pointer<WeighedParts>,
    /// For each walk: the depth that it has reached, a level for each depth, and a condition for
    /// each feature.
    pub depths: gpu::Pointer<u32>,
    pub levels: gpu::Pointer<Level>,
    pub conditions: gpu::Pointer<Condition>,
    /// For each walk a double for each of its rows: for each depth and point, for each depth, value
    /// and point, and for each feature and value.
    pub products: gpu::Pointer<u64>,
    pub sums: gpu::Pointer<u64>,
    pub shapley: gpu::Pointer<u64>,
    /// The same as the last, for each block. The walks' are added to it.
    pub totals: gpu::Pointer<u64>,
    pub rows: u32,
    pub blocks: u32,
    pub tree_count: u32,
    pub features: u32,
    /// How many numbers a prediction has.
    pub value_count: u32,
    pub is_regression: u32,
    /// The most depths and points that any tree has.
    pub most_depths: u32,
    pub most_points: u32,
    /// A launch takes so many steps of each walk, and the next goes on from there.
    pub steps: u32,
    pub is_first: u32,
}

/// The kinds of number that another library's column may have.
pub const SIGNED_CELLS: u32 = 0;
pub const UNSIGNED_CELLS: u32 = 1;
pub const FLOAT_CELLS: u32 = 2;

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ForeignColumn {
    pub cells: gpu::Pointer<u8>,
    /// How many cells lie from one row's to the next.
    pub stride: u64,
    pub kind: u32,
    /// A float has 4 or 8.
    pub bytes: u32,
}

#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct MatrixArguments {
    pub columns: gpu::Pointer<ForeignColumn>,
    /// Row by row, `features` floats.
    pub values: gpu::Pointer<u32>,
    /// It is set if a cell is infinite, or so large that a float may merge it with another whole
    /// number.
    pub is_unusual: gpu::Pointer<u32>,
    /// For each row to train on, its place among those. It gets `pitch` keys.
    pub order: gpu::Pointer<u64>,
    pub keys: gpu::Pointer<u32>,
    pub rows: u64,
    pub features: u32,
    pub pitch: u32,
}
