// Picks the rotations that `bzip2_sort.cu` sorts, about two in five, and induces the order of all
// from theirs (Itoh and Tanaka, 1999; Nong, Zhang and Chan, 2009).
//
// A rotation is falling, level or rising, as its second byte is below, at or above its first. Those
// that start with one byte, a bucket, come in that order. The level ones are samples, and so are
// the valleys, which rise after a fall. Any other has its place from the rotation one byte on,
// which lies in another bucket. So a bucket never waits for itself, however long a run is.
//
// A long slope has further samples, so that a sample's key always shows where the next one starts.
// Samples then order as the strings of their keys do.
#include "collectives.cuh"
#include "layout.h"

namespace {

constexpr u32 OWN_BYTES = PIECE / THREADS;
// A position is a sample if no level rotation and no valley starts within so many bytes after it.
constexpr u32 REACH = 4;
static_assert(OWN_BYTES == 8 && REACH + 3 <= KEY_BYTES);

// A rotation's offset in its block, above its last byte.
DEVICE u32 entry_of(u32 offset, u32 last_byte) { return offset << 8 | last_byte; }
DEVICE u32 offset_of(u32 entry) { return entry >> 8; }
DEVICE u32 last_byte_of(u32 entry) { return entry % 256; }

// The piece of a block of threads. All of those construct it.
struct Piece {
    u32 block_number;
    u32 offset;
    // How many of its positions are in use.
    u32 count;
    // They start one before its first position, and go on round the block after its last.
    const u8* bytes;

    DEVICE explicit Piece(const RotationArguments& arguments) {
        constexpr u32 SIZE = PIECE + 2 * OWN_BYTES;
        __shared__ u8 shared[SIZE];
        u32 stride = arguments.batch.stride;
        block_number = blockIdx.x / (stride / PIECE);
        offset = blockIdx.x * PIECE - block_number * stride;
        u32 length = arguments.batch.blocks[block_number].length;
        count = lesser(PIECE, length - lesser(offset, length));
        const u8* text = arguments.text + block_number * stride;
        UNROLL
        for (u32 first = 0; first < SIZE; first += THREADS) {
            u32 at = first + threadIdx.x;
            u32 source = offset + at - 1;
            if (source >= length) source = (source + length) % length;
            if (at < SIZE) shared[at] = text[source];
        }
        __syncthreads();
        bytes = shared;
    }

    // The byte at a position of the piece.
    DEVICE u32 byte(u32 position) const { return bytes[position + 1]; }
    DEVICE u32 byte_before(u32 position) const { return bytes[position]; }

    // A bit for each of the thread's own positions that is a sample.
    DEVICE u32 own_samples() const {
        u32 first = threadIdx.x * OWN_BYTES;
        u32 turns = 0;
        UNROLL
        for (u32 step = 0; step < OWN_BYTES + REACH; step++) {
            u32 own = byte(first + step);
            u32 next = byte(first + step + 1);
            bool is_valley = byte_before(first + step) > own && own < next;
            turns |= u32(own == next || is_valley) << step;
        }
        u32 near_turns = 0;
        UNROLL
        for (u32 step = 1; step <= REACH; step++) near_turns |= turns >> step;
        u32 in_use = lesser(OWN_BYTES, count - lesser(first, count));
        return (turns | ~near_turns) & ((1 << in_use) - 1);
    }
};

struct Bucket {
    u32 first_row;
    u32 rows;
    u32 falling;
    u32 level;
    u32 rising_samples;
    // Where its level rotations are among the sorted samples. The rising samples follow them.
    u32 first_level;
};

enum class Pass { Upward, Downward };

// The induction of one block's order. All threads make each call.
class Induction {
    static constexpr u32 WARPS = INDUCING_THREADS / WARP;
    static constexpr u32 ITEMS = 8;
    static constexpr u32 TILE = INDUCING_THREADS * ITEMS;
    // It stands for the bucket of a rotation that induces nothing in this pass.
    static constexpr u32 NO_BUCKET = 256;

    struct Shared {
        Bucket buckets[256];
        // For each warp and bucket: how many rotations of a tile it adds, and then its first row.
        u32 added[WARPS][256];
    };

    Shared& shared = shared_copy<Shared>();
    PlainBlock& block;
    const u32 length;
    const u8* text;
    const u32* samples;
    u32* rows;
    u8* last;
    // In each of the first 256 threads: the row that its bucket fills next.
    u32 next_row;

    DEVICE u32 before(u32 offset) const { return (offset == 0 ? length : offset) - 1; }

    // Puts the rotations that start one byte before these `entries` into their `targets`, in order.
    // The tile has `count` of them, and a warp has consecutive ones.
    template <Pass PASS>
    DEVICE void add_tile(u32 (&entries)[ITEMS], const u32 (&targets)[ITEMS], u32 count) {
        auto onward = [](u32 row, u32 by) { return PASS == Pass::Upward ? row + by : row - by; };
        u32 first = warp() * WARP * ITEMS;
        u32* added = shared.added[warp()];
        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            if (targets[item] == NO_BUCKET) continue;
            u32 offset = before(offset_of(entries[item]));
            entries[item] = entry_of(offset, text[before(offset)]);
        }

        u32 places[ITEMS];
        if (first < count) {
            for (u32 byte = lane(); byte < 256; byte += WARP) added[byte] = 0;
            __syncwarp();
        }
        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            if (first + item * WARP >= count) break;
            u32 alike = __match_any_sync(ALL_LANES, targets[item]);
            u32 leader = __ffs(alike) - 1;
            u32 earlier = 0;
            if (lane() == leader && targets[item] != NO_BUCKET) {
                earlier = atomicAdd(&added[targets[item]], u32(__popc(alike)));
            }
            places[item] = __shfl_sync(ALL_LANES, earlier, leader) + __popc(alike & lanes_below());
        }
        __syncthreads();

        if (threadIdx.x < 256) {
            UNROLL
            for (u32 other = 0; other < WARPS; other++) {
                if (other * WARP * ITEMS >= count) break;
                u32 own = shared.added[other][threadIdx.x];
                shared.added[other][threadIdx.x] = next_row;
                next_row = onward(next_row, own);
            }
        }
        __syncthreads();

        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            if (targets[item] == NO_BUCKET) continue;
            rows[onward(added[targets[item]], places[item])] = entries[item];
        }
        __syncthreads();
    }

    // Notes a rotation's final row.
    DEVICE void settle(u32 row, u32 entry) {
        last[row] = last_byte_of(entry);
        // Equal rotations may come in any order, so the first of their rows stands for all.
        if (offset_of(entry) == 0) block.origin = row - row % block.copies;
    }

    // Upward, a bucket's rising rotations are not there yet. But of those only valleys induce
    // anything then, and they are samples.
    template <Pass PASS>
    DEVICE void scan_bucket(u32 byte) {
        constexpr bool IS_UPWARD = PASS == Pass::Upward;
        Bucket bucket = shared.buckets[byte];
        u32 sampled = IS_UPWARD ? bucket.level + bucket.rising_samples : bucket.level;
        u32 count = IS_UPWARD ? bucket.falling + sampled : bucket.rows;
        for (u32 done = 0; done < count; done += TILE) {
            u32 first = done + warp() * WARP * ITEMS + lane();
            auto place_of = [&](u32 item) {
                return IS_UPWARD ? first + item * WARP : count - 1 - first - item * WARP;
            };
            u32 entries[ITEMS];
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) {
                u32 place = place_of(item);
                u32 among_samples = place - bucket.falling;
                const u32* source = among_samples < sampled
                                        ? samples + bucket.first_level + among_samples
                                        : rows + bucket.first_row + place;
                entries[item] = place < count ? *source : 0;
            }
            u32 targets[ITEMS];
            UNROLL
            for (u32 item = 0; item < ITEMS; item++) {
                targets[item] = NO_BUCKET;
                if (place_of(item) >= count) continue;
                u32 target = last_byte_of(entries[item]);
                if (IS_UPWARD ? target > byte : target < byte) targets[item] = target;
                if (!IS_UPWARD) settle(bucket.first_row + place_of(item), entries[item]);
            }
            add_tile<PASS>(entries, targets, count - done);
        }
    }

   public:
    DEVICE Induction(const InducingArguments& arguments, u32 base)
        : block(arguments.batch.blocks[blockIdx.x]),
          length(block.length),
          text(arguments.text + base),
          samples(arguments.sorted_samples + base),
          rows(arguments.rows + base),
          last(arguments.last + base) {
        auto count = [&](u32 kind) {
            return threadIdx.x < 256 ? block.kinds[kind * 256 + threadIdx.x] : 0;
        };
        Bucket own;
        own.falling = count(FALLING) + count(FALLING_SAMPLE);
        own.level = count(LEVEL);
        own.rising_samples = count(RISING_SAMPLE);
        own.rows = own.falling + own.level + own.rising_samples + count(RISING);
        own.first_row = block_scan<Sum, INDUCING_THREADS>(own.rows).before;
        u32 own_samples = count(FALLING_SAMPLE) + own.level + own.rising_samples;
        u32 first_sample = block_scan<Sum, INDUCING_THREADS>(own_samples).before;
        own.first_level = first_sample + count(FALLING_SAMPLE);
        if (threadIdx.x < 256) shared.buckets[threadIdx.x] = own;
        __syncthreads();
    }

    // Fills in each bucket's falling rotations from its start, then its rising ones from its end.
    DEVICE void run() {
        const Bucket& own = shared.buckets[threadIdx.x % 256];
        next_row = own.first_row;
        ROLLED
        for (u32 byte = 0; byte < 256; byte++) scan_bucket<Pass::Upward>(byte);
        next_row = own.first_row + own.rows - 1;
        ROLLED
        for (u32 byte = 256; byte-- > 0;) scan_bucket<Pass::Downward>(byte);
    }
};

}  // namespace

// A block of threads for each piece. It counts its samples, and its rotations of each kind.
KERNEL(bzip2_count_samples, RotationArguments, THREADS, 4) {
    __shared__ u32 kinds[KINDS * 256];
    for (u32 at = threadIdx.x; at < KINDS * 256; at += THREADS) kinds[at] = 0;
    Piece piece(arguments);
    u32 samples = piece.own_samples();
    UNROLL
    for (u32 step = 0; step < OWN_BYTES; step++) {
        u32 position = threadIdx.x * OWN_BYTES + step;
        u32 own = piece.byte(position);
        u32 next = piece.byte(position + 1);
        bool is_sample = samples >> step & 1;
        u32 kind = LEVEL;
        if (next < own) kind = is_sample ? FALLING_SAMPLE : FALLING;
        if (next > own) kind = is_sample ? RISING_SAMPLE : RISING;
        if (position < piece.count) atomicAdd(&kinds[kind * 256 + own], 1u);
    }
    u32 total = block_scan<Sum, THREADS>(__popc(samples)).total;
    if (threadIdx.x == 0) arguments.piece_samples[blockIdx.x] = total;
    u32* all_kinds = arguments.batch.blocks[piece.block_number].kinds;
    for (u32 at = threadIdx.x; at < KINDS * 256; at += THREADS) {
        if (kinds[at] > 0) atomicAdd(&all_kinds[at], kinds[at]);
    }
}

// A block of threads for each piece. It lists its samples with their keys.
KERNEL(bzip2_first_keys, RotationArguments, THREADS, 4) {
    __shared__ u16 positions[PIECE];
    Piece piece(arguments);
    u32 samples = piece.own_samples();
    auto [listed, total] = block_scan<Sum, THREADS>(__popc(samples));
    for (; samples != 0; samples &= samples - 1) {
        positions[listed++] = threadIdx.x * OWN_BYTES + __ffs(samples) - 1;
    }
    __syncthreads();

    u32 stride = arguments.batch.stride;
    const u32* own_pieces = arguments.piece_samples + piece.block_number * (stride / PIECE);
    u32 start = own_pieces[0];
    for (u32 own = threadIdx.x; own < total; own += THREADS) {
        u32 position = positions[own];
        u64 key = piece.block_number;
        UNROLL
        for (u32 taken = 0; taken < KEY_BYTES; taken++) {
            key = key << 8 | piece.byte(position + taken);
        }
        u32 index = arguments.piece_samples[blockIdx.x] + own;
        u32 place = index - start;
        arguments.keys[index] = key;
        arguments.numbers[index] = piece.block_number << RANK_BITS | place;
        arguments.samples[piece.block_number * stride + place] =
            entry_of(piece.offset + position, piece.byte_before(position));
    }
    if (piece.offset == 0 && threadIdx.x == 0) {
        arguments.batch.blocks[piece.block_number].samples = own_pieces[stride / PIECE] - start;
        arguments.shifts[piece.block_number] = -start;
    }
}

// A block of threads for each block.
KERNEL(bzip2_induce_rows, InducingArguments, INDUCING_THREADS, 2) {
    Induction(arguments, blockIdx.x * arguments.batch.stride).run();
}
