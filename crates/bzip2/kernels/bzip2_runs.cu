// Packs and unpacks runs as `runs.rs` does, and takes the checksums of the unpacked bytes.
//
// A block of threads has a block, and each thread a consecutive share of it. Scans give a thread
// the state in which its share starts, and the place of its output. A checksum is linear, so the
// block's is the sum of those of the shares, each moved past the bytes that follow it.
#include "collectives.cuh"
#include "items.cuh"
#include "layout.h"

namespace {

struct Greatest {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }
    static DEVICE u32 then(u32 first, u32 second) { return greater(first, second); }
};

struct Parity {
    using Value = u32;
    static DEVICE u32 identity() { return 0; }
    static DEVICE u32 then(u32 first, u32 second) { return first ^ second; }
};

// A remainder of polynomials over two elements. All threads construct it, and all call `join`.
class Crc {
    const u32* table;
    u32 value = threadIdx.x == 0 ? ~0u : 0;

    static DEVICE u32 product(u32 first, u32 second) {
        u32 sum = 0;
        ROLLED
        for (u32 bit = 1u << 31; bit != 0; bit /= 2) {
            sum = sum << 1 ^ (sum >> 31 ? 0x04C11DB7 : 0) ^ (second & bit ? first : 0);
        }
        return sum;
    }

   public:
    DEVICE Crc() {
        __shared__ u32 shared[256];
        if (threadIdx.x < 256) shared[threadIdx.x] = product(threadIdx.x << 24, 1 << 8);
        __syncthreads();
        table = shared;
    }

    DEVICE void add(u32 byte) { value = value << 8 ^ table[value >> 24 ^ byte]; }

    // The block's checksum, if this many bytes come after the thread's own.
    DEVICE u32 join(u32 after) {
        for (u32 power = 1 << 8; after != 0 && value != 0; after /= 2) {
            if (after % 2) value = product(value, power);
            power = product(power, power);
        }
        return ~block_scan<Parity, RUN_THREADS>(value).total;
    }
};

struct Share {
    const u8* bytes;
    u32 begin, end;

    DEVICE Share(const u8* block, u32 length) : bytes(block) {
        u32 size = (length + 8 * RUN_THREADS - 1) / (8 * RUN_THREADS) * 8;
        begin = lesser(threadIdx.x * size, length);
        end = lesser(begin + size, length);
    }

    // The byte before it, or a number that is none.
    DEVICE u32 before() const { return begin > 0 ? bytes[begin - 1] : 256; }

    // Has `take` told each byte, and the one before it.
    template <class Take>
    DEVICE void for_each(Take take) const {
        if (begin == end) return;
        Source<u8> source(bytes + begin);
        u32 previous = before();
        ROLLED
        for (u32 at = begin; at < end; at++) {
            u32 byte = source.next();
            take(byte, previous);
            previous = byte;
        }
    }

    // Where the last run starts that starts in it, or 0.
    DEVICE u32 last_run() const {
        for (u32 at = end; at-- > greater(begin, 1u);) {
            if (bytes[at] != bytes[at - 1]) return at;
        }
        return 0;
    }
};

// Packs a share before which the open piece has `length` bytes. A piece's count is written by the
// share in which the next piece starts.
template <class See, class Put>
DEVICE void pack(const Share& share, u32 length, bool is_last, See see, Put put) {
    share.for_each([&](u32 byte, u32 previous) {
        see(byte);
        if (byte != previous || length == LONGEST_PIECE) {
            if (length >= SPELLED) put(length - SPELLED);
            length = 0;
        }
        if (length++ < SPELLED) put(byte);
    });
    if (is_last && length >= SPELLED) put(length - SPELLED);
}

// A state of unpacking is how many equal bytes there have just been. After SPELLED comes a count.
// A map says what some bytes make of each state, as hexadecimal digits.
struct StateMap {
    using Value = u32;
    static DEVICE u32 identity() { return 0x43210; }

    // What a byte makes of all the states in a map, or of a lone state in the lowest digit.
    static DEVICE u32 step(u32 map, u32 byte, u32 previous) {
        u32 counts = map / SPELLED & 0x11111;
        return ((byte == previous ? map : 0) + 0x11111) & ~(15 * counts);
    }

    static DEVICE u32 then(u32 first, u32 second) {
        u32 both = 0;
        UNROLL
        for (u32 place = 0; place <= 4 * SPELLED; place += 4) {
            both |= (second >> 4 * (first >> place & 7) & 7) << place;
        }
        return both;
    }
};

// Has `take` told each byte that a share stands for, and how often it is still to come. That takes
// one or more, and says how many. There is one loop, so that no lane waits for another's run.
template <class Take>
DEVICE void unpack(const Share& share, u32 state, Take take) {
    if (share.begin == share.end) return;
    Source<u8> source(share.bytes + share.begin);
    u32 previous = share.before(), byte = 0, times = 0;
    ROLLED
    for (u32 left = share.end - share.begin; left + times > 0;) {
        if (times == 0) {
            u32 next = source.next();
            byte = state == SPELLED ? previous : next;
            times = state == SPELLED ? next : 1;
            state = StateMap::step(state, next, previous) & 7;
            previous = next;
            left--;
        }
        if (times > 0) times -= take(byte, times);
    }
}

}  // namespace

static_assert(SPELLED == 4 && RUN_THREADS >= 256);

KERNEL(bzip2_pack_runs, PackArguments, RUN_THREADS, 2) {
    PlainBlock& block = arguments.batch.blocks[blockIdx.x];
    Share share(arguments.raw + block.raw_start, block.raw_length);
    u32 run = block_scan<Greatest, RUN_THREADS>(share.last_run()).before;
    u32 open = share.begin > 0 ? (share.begin - 1 - run) % LONGEST_PIECE + 1 : 0, count = 0;
    bool is_last = share.begin < share.end && share.end == block.raw_length;
    Crc crc;
    pack(share, open, is_last, [&](u32 byte) { crc.add(byte); }, [&](u32) { count++; });
    u32 place = block_scan<Sum, RUN_THREADS>(count).before;
    Sink sink(arguments.text + blockIdx.x * arguments.batch.stride + place);
    pack(share, open, is_last, [](u32) {}, [&](u32 byte) { sink.put(byte); });
    sink.flush();
    u32 whole = crc.join(block.raw_length - share.end);
    if (threadIdx.x == 0) block.crc = whole;
}

// Marks the shares, and checks the block. Nothing is unpacked yet, since it can grow 52 times.
KERNEL(bzip2_check_blocks, UnpackArguments, RUN_THREADS, 2) {
    CodedBlock& block = arguments.blocks[blockIdx.x];
    if (block.length == 0) return;
    Share share(arguments.text + blockIdx.x * arguments.stride, block.length);
    u32 map = StateMap::identity();
    share.for_each([&](u32 byte, u32 previous) { map = StateMap::step(map, byte, previous); });
    auto maps = block_scan<StateMap, RUN_THREADS>(map);
    u32 state = maps.before & 7, count = 0;
    Crc crc;
    unpack(share, state, [&](u32 byte, u32) {
        crc.add(byte);
        count++;
        return 1;
    });
    auto [place, total] = block_scan<Sum, RUN_THREADS>(count);
    arguments.shares[blockIdx.x * RUN_THREADS + threadIdx.x] = place << 3 | state;
    u32 whole = crc.join(total - place - count);
    if (threadIdx.x != 0) return;
    if (whole == block.crc && (maps.total & 7) != SPELLED) {
        block.unpacked = total;
    } else {
        block.verdict = VERDICT_DAMAGED;
    }
}

// Unpacks every share that reaches into the window.
KERNEL(bzip2_unpack_runs, UnpackArguments, RUN_THREADS, 2) {
    const CodedBlock& block = arguments.blocks[blockIdx.x];
    if (block.unpacked == 0) return;
    const u32* own = arguments.shares + blockIdx.x * RUN_THREADS + threadIdx.x;
    u64 begin = block.start + (own[0] >> 3);
    u64 end = block.start + (threadIdx.x + 1 < RUN_THREADS ? own[1] >> 3 : block.unpacked);
    if (end <= arguments.window_start || begin >= arguments.window_end) return;
    Sink sink(arguments.window + i64(begin - arguments.window_start));
    Share share(arguments.text + blockIdx.x * arguments.stride, block.length);
    unpack(share, own[0] & 7, [&](u32 byte, u32 times) { return sink.repeat(byte, times); });
    sink.flush();
}
