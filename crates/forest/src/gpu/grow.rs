//! The host side of `kernels/grow.cu`.

use gpu::{Buffer, Device, Error, Kernel, Module, Result};

use crate::Data;
use crate::bag::Bag;
use crate::layout::*;
use crate::tree::Shape;

static MODULE: Module = gpu::module!("grow");

/// More rows than this, of all of a batch's trees together, gain nothing.
const BATCH_ROWS: usize = 1 << 27;

/// The data on the GPU, and the memory for a batch of trees.
pub struct Nursery {
    plant: Kernel<GrowArguments>,
    split_large: Kernel<GrowArguments>,
    grow_small: Kernel<GrowArguments>,
    pack: Kernel<GrowArguments>,
    rules: Rules,
    stride: usize,
    keys: Buffer<u32>,
    targets: Buffer<u64>,
    seedlings: Buffer<Seedling>,
    bag_rows: Buffer<u32>,
    bag_weights: Buffer<u32>,
    rows: Buffer<u32>,
    spare: Buffer<u32>,
    splits: Buffer<Split>,
    leaves: Buffer<u32>,
    importances: Buffer<u64>,
    sizes: Buffer<u32>,
    /// This level's large nodes, the next one's, and the small ones.
    nodes: [Buffer<Node>; 3],
    counts: Buffer<u32>,
}

impl Nursery {
    /// Sets up for as many of `trees` trees at a time as fit. They may have a bag each.
    pub fn new(
        device: &Device,
        data: &Data,
        rules: Rules,
        trees: usize,
        own_bags: bool,
    ) -> Result<Self> {
        let (keys, targets) =
            (Buffer::from_slice(device, &data.keys)?, Buffer::from_slice(device, &data.targets)?);
        // A level's large nodes are apart, and each has two children.
        let (stride, nodes) = (data.rows, 2 * (data.rows / SMALL_NODE as usize) + 1);
        let (bag_bytes, node_bytes) = (8 * stride, 3 * nodes * size_of::<Node>());
        let each = stride * (12 + size_of::<Split>()) + node_bytes + 8 * data.features + 32;
        let (each, once) = if own_bags { (each + bag_bytes, 8) } else { (each, bag_bytes + 8) };
        let fitting = (device.room()? / 10 * 9).saturating_sub(once) / each;
        if fitting == 0 {
            return Err(Error::OutOfMemory(each + once));
        }
        let trees = trees.div_ceil(trees.div_ceil(fitting.min(BATCH_ROWS.div_ceil(stride))));
        let bags = if own_bags { trees } else { 1 };
        let kernel = |name, threads| Kernel::load(device, &MODULE, name, threads);
        let queue = || Buffer::new(device, trees * nodes);
        Ok(Self {
            plant: kernel("plant_trees", LARGE_THREADS)?,
            split_large: kernel("split_large", LARGE_THREADS)?,
            grow_small: kernel("grow_small", SMALL_THREADS)?,
            pack: kernel("pack_trees", LARGE_THREADS)?,
            rules,
            stride,
            keys,
            targets,
            seedlings: Buffer::new(device, trees)?,
            bag_rows: Buffer::new(device, bags * stride)?,
            bag_weights: Buffer::new(device, bags * stride)?,
            rows: Buffer::new(device, trees * stride)?,
            spare: Buffer::new(device, trees * stride)?,
            splits: Buffer::new(device, trees * stride)?,
            leaves: Buffer::new(device, trees * stride)?,
            importances: Buffer::new(device, trees * data.features)?,
            sizes: Buffer::new(device, trees)?,
            nodes: [queue()?, queue()?, queue()?],
            counts: Buffer::new(device, 2)?,
        })
    }

    /// How many trees a batch may have.
    pub fn batch(&self) -> usize {
        self.seedlings.len()
    }

    /// Grows a tree for each key. There is one bag, or one for each.
    pub fn grow(&mut self, keys: &[u64], bags: &[Bag]) -> Result<()> {
        let (trees, stride, weighted) = (keys.len(), self.stride, !bags[0].weights.is_empty());
        for (at, bag) in bags.iter().enumerate() {
            self.bag_rows.write(at * stride, &bag.rows)?;
            if weighted {
                assert_eq!(bag.weights.len(), stride);
                self.bag_weights.write(at * stride, &bag.weights)?;
            }
        }
        let seedling = |(at, &key): (usize, &u64)| {
            let Bag { rows, weight, .. } = &bags[at % bags.len()];
            Seedling {
                key,
                weight: *weight,
                count: rows.len() as u32,
                bag: (at % bags.len()) as u32,
            }
        };
        self.seedlings.write(0, &Vec::from_iter(keys.iter().enumerate().map(seedling)))?;
        self.splits.zero(0..trees * stride)?;
        self.leaves.zero(0..trees * stride)?;
        self.importances.zero(0..self.importances.len())?;
        self.counts.zero(0..2)?;
        let mut job = GrowArguments {
            rules: self.rules,
            keys: self.keys.pointer(),
            targets: self.targets.pointer(),
            seedlings: self.seedlings.pointer(),
            bag_rows: self.bag_rows.pointer(),
            bag_weights: self.bag_weights.pointer(),
            rows: self.rows.pointer(),
            spare: self.spare.pointer(),
            splits: self.splits.pointer(),
            leaves: self.leaves.pointer(),
            importances: self.importances.pointer(),
            sizes: self.sizes.pointer(),
            nodes: self.nodes[0].pointer(),
            large: self.nodes[1].pointer(),
            small: self.nodes[2].pointer(),
            counts: self.counts.pointer(),
            stride: stride as u64,
            node_count: 0,
            weighted: weighted.into(),
        };
        // SAFETY: `new` sized all for this many trees. Each launch takes the nodes that the one
        // before has queued, and the small ones are done before their queue is used again.
        unsafe {
            self.plant.launch(trees, &job)?;
            loop {
                let counts = self.counts.to_vec(0..2)?;
                let small = GrowArguments { nodes: job.small, node_count: counts[1], ..job };
                self.grow_small.launch(counts[1].div_ceil(SMALL_THREADS / 32) as usize, &small)?;
                if counts[0] == 0 {
                    return self.pack.launch(trees, &job);
                }
                self.counts.zero(0..2)?;
                std::mem::swap(&mut job.nodes, &mut job.large);
                self.split_large.launch(counts[0] as usize, &job)?;
            }
        }
    }

    /// Fetches one tree of the batch, whose bag has so many rows.
    pub fn fetch(&self, tree: usize, rows: usize) -> Result<Shape> {
        let (first, size, features) =
            (tree * self.stride, self.sizes.get(tree)? as usize, self.rules.features as usize);
        Ok(Shape {
            splits: self.splits.to_vec(first..first + size)?,
            rows: self.rows.to_vec(first..first + rows)?,
            leaves: self.leaves.to_vec(first..first + size + 1)?,
            importances: self.importances.to_vec(tree * features..(tree + 1) * features)?,
        })
    }
}
