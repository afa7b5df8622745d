#pragma once

// A counter that runs at the same rate on every multiprocessor. The length of a tick depends on the vendor.
__device__ inline unsigned long long device_ticks() {
#if defined(__HIP_PLATFORM_AMD__)
    return wall_clock64();
#else
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
#endif
}
