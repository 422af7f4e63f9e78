// Rows that several blocks share, and top-k of more keys than a block can sort.
//
// Each digit of a rank's key takes two launches. Top-k then lists the keys up to its last rank's,
// in the order of their indices, for the device-wide sort.
#include "row.cuh"

using namespace selection;

namespace {

using Block = Team<PIECE_THREADS>;
constexpr u32 DIGITS = 1 << BLOCK_DIGIT_BITS;

DEVICE bool is_first_pass(const DigitArguments& arguments) {
    return arguments.unknown_bits == 8 * arguments.rows.coding.width;
}

template <class Key>
DEVICE void count_piece(const DigitArguments& arguments) {
    __shared__ u32 counts[DIGITS];
    for (u32 digit = threadIdx.x; digit < DIGITS; digit += PIECE_THREADS) counts[digit] = 0;
    __syncthreads();

    // The blocks that read one piece for different slots are neighbours, and so share the cache.
    u32 piece_number = blockIdx.x / arguments.width;
    u32 row_number = piece_number / arguments.pieces;
    u64 slot = u64(row_number) * arguments.width + blockIdx.x % arguments.width;
    Row row =
        piece_at(arguments.rows, row_number, piece_number % arguments.pieces, arguments.pieces);
    Key low = is_first_pass(arguments) ? 0 : Key(arguments.slots[slot]);
    u32 digits = 1u << (arguments.unknown_bits - arguments.later_bits);
    each_key<Key, Block>(arguments.rows.coding, row, [&](Key key, u32) {
        Key digit = (key - low) >> arguments.later_bits;
        if (digit < digits) atomicAdd(&counts[u32(digit)], 1u);
    });

    __syncthreads();
    for (u32 digit = threadIdx.x; digit < DIGITS; digit += PIECE_THREADS) {
        if (counts[digit] != 0) atomicAdd(&arguments.counts[slot * DIGITS + digit], counts[digit]);
    }
}

// A block's piece, for the kernels that list winners.
struct Piece {
    u32 row_number;
    u32 number;
    Row row;

    DEVICE explicit Piece(const WinnerArguments& arguments)
        : row_number(blockIdx.x / arguments.pieces),
          number(blockIdx.x % arguments.pieces),
          row(piece_at(arguments.rows, row_number, number, arguments.pieces)) {}
};

template <class Key>
DEVICE void tally_piece(const WinnerArguments& arguments) {
    Piece piece(arguments);
    Key bound = Key(arguments.bounds[piece.row_number]);
    u32 less = 0;
    u32 equal = 0;
    each_key<Key, Block>(arguments.rows.coding, piece.row, [&](Key key, u32) {
        less += key < bound;
        equal += key == bound;
    });
    less = block_scan<Sum, PIECE_THREADS>(less).total;
    equal = block_scan<Sum, PIECE_THREADS>(equal).total;
    if (threadIdx.x == 0) {
        arguments.tallies[2 * u64(blockIdx.x)] = less;
        arguments.tallies[2 * u64(blockIdx.x) + 1] = equal;
    }
}

// The sum of one of the two tallies, over the earlier pieces of this block's row.
DEVICE u32 tally_before(const WinnerArguments& arguments, const Piece& piece, u32 which) {
    const u32* tallies = arguments.tallies + 2 * u64(blockIdx.x - piece.number);
    u32 sum = 0;
    for (u32 earlier = threadIdx.x; earlier < piece.number; earlier += PIECE_THREADS)
        sum += tallies[2 * earlier + which];
    return block_scan<Sum, PIECE_THREADS>(sum).total;
}

template <class Key>
DEVICE void list_piece(const WinnerArguments& arguments) {
    constexpr u32 ITEMS = 8;
    const Coding& coding = arguments.rows.coding;
    Piece piece(arguments);
    const Row& row = piece.row;
    Key bound = Key(arguments.bounds[piece.row_number]);
    u32 wanted_ties = arguments.ties[piece.row_number] + 1;
    u64 row_tag = sizeof(Key) == 8 ? 0 : u64(piece.row_number) << 8 * coding.width;
    u64 first_winner = u64(piece.row_number) * arguments.k;
    u32 first_place = piece.row_number * u32(arguments.rows.length) + row.start;
    u32 less = tally_before(arguments, piece, 0);
    u32 equal = tally_before(arguments, piece, 1);

    // A warp takes neighbouring values, so that its votes put them in order.
    for (u32 tile = 0; tile < row.length; tile += PIECE_THREADS * ITEMS) {
        u32 first = tile + warp() * WARP * ITEMS + lane();
        Key keys[ITEMS];
        UNROLL
        for (u32 item = 0; item < ITEMS; item++)
            keys[item] = bits_at<Key>(coding, row, lesser(first + item * WARP, row.length - 1));
        u32 counts = 0;
        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            keys[item] = key_of(coding, keys[item]);
            if (first + item * WARP < row.length)
                counts += u32(keys[item] < bound) | u32(keys[item] == bound) << 16;
        }
        auto scanned = block_scan<Sum, PIECE_THREADS>(counts);
        u32 before_warp = __shfl_sync(ALL_LANES, scanned.before, 0);
        u32 less_before = less + (before_warp & 0xFFFF);
        u32 equal_before = equal + (before_warp >> 16);
        less += scanned.total & 0xFFFF;
        equal += scanned.total >> 16;
        if (!__any_sync(ALL_LANES, counts != 0)) continue;

        UNROLL
        for (u32 item = 0; item < ITEMS; item++) {
            u32 index = first + item * WARP;
            bool is_less = index < row.length && keys[item] < bound;
            bool is_equal = index < row.length && keys[item] == bound;
            u32 less_lanes = __ballot_sync(ALL_LANES, is_less);
            u32 equal_lanes = __ballot_sync(ALL_LANES, is_equal);
            u32 ties_before = equal_before + __popc(equal_lanes & lanes_below());
            if (is_less || (is_equal && ties_before < wanted_ties)) {
                u64 winner = first_winner + less_before + __popc(less_lanes & lanes_below()) +
                             lesser(ties_before, wanted_ties);
                arguments.keys[winner] = row_tag | keys[item];
                arguments.places[winner] = first_place + index;
            }
            less_before += __popc(less_lanes);
            equal_before += __popc(equal_lanes);
        }
    }
}

DEVICE u64 own_winner() { return u64(blockIdx.x) * LOOSE_THREADS + threadIdx.x; }

}  // namespace

KERNEL(count_piece_32, DigitArguments, PIECE_THREADS, 2) { count_piece<u32>(arguments); }
KERNEL(count_piece_64, DigitArguments, PIECE_THREADS, 2) { count_piece<u64>(arguments); }

// A block takes a slot.
KERNEL(choose_digits, DigitArguments, PIECE_THREADS, 2) {
    __shared__ Digit found;
    u64 slot = blockIdx.x;
    u32 rank = is_first_pass(arguments) ? u32(arguments.slots[slot]) : arguments.ranks[slot];
    find_digit<Block, DIGITS>(arguments.counts + slot * DIGITS, rank, found);
    __syncthreads();
    if (threadIdx.x == 0) {
        u64 low = is_first_pass(arguments) ? 0 : arguments.slots[slot];
        arguments.slots[slot] = low + (u64(found.digit) << arguments.later_bits);
        arguments.ranks[slot] = rank - found.below;
    }
}

KERNEL(tally_winners_32, WinnerArguments, PIECE_THREADS, 2) { tally_piece<u32>(arguments); }
KERNEL(tally_winners_64, WinnerArguments, PIECE_THREADS, 2) { tally_piece<u64>(arguments); }
KERNEL(list_winners_32, WinnerArguments, PIECE_THREADS, 2) { list_piece<u32>(arguments); }
KERNEL(list_winners_64, WinnerArguments, PIECE_THREADS, 2) { list_piece<u64>(arguments); }

// A key of 8 bytes leaves no room for its row's number, which is then the key of a second sort.
KERNEL(key_winners_by_row, WinnerArguments, LOOSE_THREADS, 4) {
    u64 winner = own_winner();
    if (winner >= arguments.rows.count * arguments.k) return;
    arguments.keys[winner] = arguments.places[winner] / u32(arguments.rows.length);
}

KERNEL(write_winners, WinnerArguments, LOOSE_THREADS, 4) {
    const Rows& rows = arguments.rows;
    u64 winner = own_winner();
    if (winner >= rows.count * arguments.k) return;
    u32 row_number = u32(winner) / arguments.k;
    u32 index = arguments.places[winner] - row_number * u32(rows.length);
    u64 key = arguments.keys[winner] & ~0ull >> (64 - 8 * rows.coding.width);
    if (rows.coding.width == 8 && rows.count > 1)
        key = key_of(rows.coding, bits_at<u64>(rows.coding, row_at(rows, row_number), index));
    arguments.indices[winner] = index;
    store_bits(rows.coding, arguments.top, winner, bits_of(rows.coding, key));
}
