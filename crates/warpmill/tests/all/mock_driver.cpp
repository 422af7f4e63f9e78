// Stands in for libcuda.so.1. It has memory but runs no kernel, so each launch fails.
//
// The function that MOCK_FAILS names returns a status that CUDA 12.0 did not have. The one that
// MOCK_HANGS names makes a file `hung`, and never returns. Built with STUB, every call fails as the
// toolkit's stub does.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int NEW_STATUS = 226;

bool is_named(const char* variable, const char* function) {
    const char* named = getenv(variable);
    return named && strcmp(named, function) == 0;
}

int status_of(const char* function) {
#ifdef STUB
    return 34;
#endif
    if (is_named("MOCK_HANGS", function)) {
        fclose(fopen("hung", "w"));
        for (;;) pause();
    }
    return is_named("MOCK_FAILS", function) ? NEW_STATUS : 0;
}

}  // namespace

#define CALL(name, parameters, work)                      \
    extern "C" int name parameters {                      \
        if (int status = status_of(#name)) return status; \
        work;                                             \
        return 0;                                         \
    }

// clang-format off
CALL(cuCtxPopCurrent_v2, (), )
CALL(cuCtxPushCurrent_v2, (), )
CALL(cuDeviceGet, (int* device), *device = 0)
CALL(cuDeviceGetAttribute, (int* value, int which), *value = which == 76 ? 0 : 8)
CALL(cuDeviceGetCount, (int* count), *count = 1)
CALL(cuDeviceGetName, (char* name), strcpy(name, "Mock"))
CALL(cuDevicePrimaryCtxRelease_v2, (), )
CALL(cuDevicePrimaryCtxRetain, (long* context), *context = 1)
CALL(cuDeviceTotalMem_v2, (size_t* bytes), *bytes = 1 << 28)
CALL(cuDriverGetVersion, (int* version), *version = 13020)
CALL(cuEventCreate, (long* event), *event = 1)
CALL(cuEventDestroy_v2, (), )
CALL(cuEventQuery, (), )
CALL(cuEventRecord, (), )
CALL(cuEventSynchronize, (), )
CALL(cuGetErrorName, (int, const char** name), *name = nullptr; return 1)
CALL(cuInit, (), )
CALL(cuLaunchKernel, (), return NEW_STATUS)
CALL(cuMemAlloc_v2, (void** address, size_t bytes), *address = calloc(bytes, 1))
CALL(cuMemFree_v2, (void* address), free(address))
CALL(cuMemGetInfo_v2, (size_t* unused, size_t* all), *unused = *all = 1 << 28)
CALL(cuMemHostRegister_v2, (), )
CALL(cuMemHostUnregister, (), )
CALL(cuMemcpyDtoDAsync_v2, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))
CALL(cuMemcpyDtoHAsync_v2, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))
CALL(cuMemcpyHtoDAsync_v2, (void* to, void* from, size_t bytes), memcpy(to, from, bytes))
CALL(cuMemsetD8Async, (void* at, unsigned char byte, size_t bytes), memset(at, byte, bytes))
CALL(cuModuleGetFunction, (long* function), *function = 1)
CALL(cuModuleLoadData, (long* module), *module = 1)
CALL(cuModuleUnload, (), )
CALL(cuStreamCreate, (long* stream), *stream = 1)
CALL(cuStreamDestroy_v2, (), )
CALL(cuStreamSynchronize, (), )
