//! The host side of `kernels/grow.cu`.

use gpu::{Buffer, Device, Error, Kernel, Module, Result, StagingPool};
use rayon::prelude::*;

use crate::Data;
use crate::bag::Bag;
use crate::layout::*;
use crate::tree::Shape;

pub(super) static MODULE: Module = gpu::module!("grow");

/// More rows than this for each multiprocessor, of all of a batch's trees together, gain nothing if
/// each has a tree. They would also make a level's launch long enough to trouble a display's watchdog.
const BATCH_ROWS: usize = 1 << 20;
/// For the same reason, one launch takes so many small nodes for each multiprocessor, divided by the
/// count of candidates.
const LAUNCH_CANDIDATES: usize = 1 << 16;
/// Queues are counted in 32 bits.
const MOST_BATCH_ROWS: usize = 1 << 34;
/// A warp splits a node if a round of its candidates has no more keys than this, or if its classes
/// are too short for a block to share.
const MEDIUM_KEYS: usize = 8192;
const MEDIUM_CLASS_ROWS: usize = 64;
/// How many keys a thread sends at a time.
const PIECE_KEYS: usize = 1 << 18;

/// The data on the GPU, and the memory for a batch of trees.
pub struct Nursery {
    plant: Kernel<GrowArguments>,
    split_level: [Kernel<GrowArguments>; 2],
    grow_small: [Kernel<GrowArguments>; 2],
    pack: Kernel<GrowArguments>,
    multiprocessors: usize,
    staging_pool: StagingPool,
    /// All that is the same for every launch.
    job: GrowArguments,
    seedlings: Buffer<Seedling>,
    bag_rows: Buffer<u32>,
    bag_weights: Buffer<u32>,
    rows: Buffer<u32>,
    splits: Buffer<Split>,
    leaves: Buffer<u32>,
    importances: Buffer<u64>,
    sizes: Buffer<u32>,
    small: Buffer<Node>,
    counts: Buffer<u32>,
    /// What only the kernels use.
    _words: [Buffer<u32>; 3],
    _targets: Buffer<u64>,
    _queues: [Buffer<Node>; 4],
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
        // A row takes as few of the memory's sectors of eight words as it can.
        let stride = data.rows;
        let features = data.features;
        let pitch = features.next_power_of_two().min(features.next_multiple_of(8));
        let width = rules.candidates.div_ceil(rules.candidates.div_ceil(32)) as usize;
        // Gathered keys are written once and read twice, instead of a second read of whole rows.
        let gathered = if 3 * width < pitch + 16 && width < pitch { width } else { 0 };
        let medium_node = (MEDIUM_KEYS / width).max(MEDIUM_CLASS_ROWS * data.classes.len());
        // A level's nodes are apart, and each has two children.
        let medium = stride / SMALL_NODE as usize + 1;
        let large = stride / medium_node + 1;
        let small = 2 * medium;

        let keys = Buffer::new(device, stride * pitch)?;
        let targets = Buffer::new(device, stride)?;
        let each = stride * (12 + 4 * gathered + size_of::<Split>())
            + (2 * (large + medium) + small) * size_of::<Node>()
            + 8 * features
            + 32;
        let (each, once) = if own_bags { (each + 8 * stride, 64) } else { (each, 8 * stride + 64) };
        let fitting = (device.room()? / 10 * 9).saturating_sub(once) / each;
        if fitting == 0 {
            return Err(Error::OutOfMemory(each + once));
        }
        let multiprocessors = device.info().multiprocessors as usize;
        let enough = (multiprocessors * BATCH_ROWS)
            .div_ceil(stride)
            .max(multiprocessors)
            .min(MOST_BATCH_ROWS / stride);
        let trees = trees.div_ceil(trees.div_ceil(fitting.min(enough)));

        let staging_pool = StagingPool::new(device);
        let piece = PIECE_KEYS.div_ceil(pitch);
        let pieces = data.targets.par_chunks(piece).enumerate();
        pieces.try_for_each_init(Vec::new, |copy, (number, part)| {
            if data.on_gpu.is_none() {
                copy.resize(part.len() * pitch, 0);
                data.copy_rows(number * piece, pitch, copy);
                staging_pool.write(&keys, number * piece * pitch, copy)?;
            }
            staging_pool.write(&targets, number * piece, part)
        })?;
        if let Some(matrix) = &data.on_gpu {
            matrix.arrange(&data.order, pitch, &keys)?;
        }

        let words = |each: usize| Buffer::<u32>::new(device, each * stride);
        let bags = if own_bags { trees } else { 1 };
        let bag_rows = words(bags)?;
        let bag_weights = words(bags)?;
        let rows = words(trees)?;
        let spare = words(trees)?;
        let leaves = words(trees)?;
        let copies = words(trees * gathered)?;
        let splits = Buffer::new(device, trees * stride)?;
        let seedlings = Buffer::new(device, trees)?;
        let sizes = Buffer::new(device, trees)?;
        let importances = Buffer::new(device, trees * features)?;
        let queue = |each: usize| Buffer::new(device, trees * each);
        let queues = [queue(large)?, queue(medium)?, queue(large)?, queue(medium)?];
        let small = queue(small)?;
        let counts = Buffer::new(device, COUNTS as usize)?;
        let job = GrowArguments {
            rules,
            keys: keys.pointer(),
            targets: targets.pointer(),
            seedlings: seedlings.pointer(),
            bag_rows: bag_rows.pointer(),
            bag_weights: bag_weights.pointer(),
            rows: rows.pointer(),
            spare: spare.pointer(),
            splits: splits.pointer(),
            leaves: leaves.pointer(),
            gathered: copies.pointer(),
            importances: importances.pointer(),
            sizes: sizes.pointer(),
            nodes: [&queues[0], &queues[1], &small].map(Buffer::pointer),
            children: [&queues[2], &queues[3], &small].map(Buffer::pointer),
            counts: counts.pointer(),
            stride: stride as u64,
            node_counts: [0; 3],
            pitch: pitch as u32,
            width: width as u32,
            medium_node: medium_node.min(stride) as u32,
            gathers: (gathered > 0).into(),
            weighted: 0,
        };
        let kernel = |name: &str, threads| Kernel::load(device, &MODULE, name, threads);
        let both = |name, threads| {
            Ok([
                kernel(&format!("{name}_any"), threads)?,
                kernel(&format!("{name}_plain"), threads)?,
            ])
        };
        Ok(Self {
            plant: kernel("plant_trees", LARGE_THREADS)?,
            split_level: both("split_level", LARGE_THREADS)?,
            grow_small: both("grow_small", SMALL_THREADS)?,
            pack: kernel("pack_trees", LARGE_THREADS)?,
            multiprocessors,
            staging_pool,
            job,
            seedlings,
            bag_rows,
            bag_weights,
            rows,
            splits,
            leaves,
            importances,
            sizes,
            small,
            counts,
            _words: [keys, spare, copies],
            _targets: targets,
            _queues: queues,
        })
    }

    /// How many trees a batch may have.
    pub fn batch(&self) -> usize {
        self.seedlings.len()
    }

    /// Grows a tree for each key. There is one bag, or one for each.
    pub fn grow(&mut self, keys: &[u64], bags: &[Bag]) -> Result<()> {
        let trees = keys.len();
        let stride = self.job.stride as usize;
        let weighted = !bags[0].weights.is_empty();
        bags.par_iter().enumerate().try_for_each(|(at, bag)| {
            assert_eq!(bag.weights.len(), if weighted { stride } else { 0 });
            self.staging_pool.write(&self.bag_rows, at * stride, &bag.rows)?;
            self.staging_pool.write(&self.bag_weights, at * stride, &bag.weights)
        })?;
        let seedling = |(at, &key): (usize, &u64)| {
            let bag = at % bags.len();
            let Bag { rows, weight, .. } = &bags[at % bags.len()];
            Seedling { key, weight: *weight, count: rows.len() as u32, bag: bag as u32 }
        };
        self.seedlings.write(0, &Vec::from_iter(keys.iter().enumerate().map(seedling)))?;
        self.splits.zero(0..trees * stride)?;
        self.leaves.zero(0..trees * stride)?;
        self.importances.zero(0..self.importances.len())?;
        self.counts.zero(0..COUNTS as usize)?;

        let mut job = GrowArguments { weighted: weighted.into(), ..self.job };
        let plain = usize::from(!weighted && job.rules.criterion != SQUARED_ERROR);
        let blocks = |teams: usize, threads: u32, resident: u32| {
            teams.div_ceil(threads as usize / 32).min(resident as usize * self.multiprocessors)
        };
        let most_small =
            (self.multiprocessors * LAUNCH_CANDIDATES).div_ceil(job.rules.candidates as usize);
        // SAFETY: `new` sized all for this many trees. Each launch takes the nodes that those before
        // have queued, and the small ones are grown before their queue could overflow.
        unsafe {
            self.plant.launch(trees, &job)?;
            loop {
                self.counts.read(0, &mut job.node_counts)?;
                std::mem::swap(&mut job.nodes, &mut job.children);
                let [large, medium, small] = job.node_counts.map(|count| count as usize);
                if large + medium == 0 || small + 2 * (large + medium) > self.small.len() {
                    for first in (0..small).step_by(most_small) {
                        let count = most_small.min(small - first);
                        let mut part = job;
                        part.nodes[SMALL as usize] = self.small.pointer_at(first);
                        part.node_counts[SMALL as usize] = count as u32;
                        let warps = count.div_ceil(32 / job.width as usize);
                        self.grow_small[plain]
                            .launch(blocks(warps, SMALL_THREADS, SMALL_RESIDENT), &part)?;
                        self.counts.zero(SMALL as usize..SMALL_TAKEN as usize + 1)?;
                    }
                }
                if large + medium == 0 {
                    return self.pack.launch(trees, &job);
                }
                self.counts.zero(LARGE as usize..MEDIUM as usize + 1)?;
                self.counts.zero(MEDIUM_TAKEN as usize..COUNTS as usize)?;
                self.split_level[plain].launch(large + blocks(medium, LARGE_THREADS, 2), &job)?;
            }
        }
    }

    /// Fetches one tree of the batch, whose bag has so many rows.
    pub fn fetch(&self, tree: usize, rows: usize) -> Result<Shape> {
        let first = tree * self.job.stride as usize;
        let size = self.sizes.get(tree)? as usize;
        let features = self.job.rules.features as usize;
        Ok(Shape {
            splits: self.staging_pool.fetch(&self.splits, first..first + size)?,
            rows: self.staging_pool.fetch(&self.rows, first..first + rows)?,
            leaves: self.staging_pool.fetch(&self.leaves, first..first + size + 1)?,
            importances: self.importances.to_vec(tree * features..(tree + 1) * features)?,
        })
    }
}
