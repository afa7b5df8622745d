#pragma once

#include <vector>

// The ordinals of the GPUs that other jobs are not keeping busy.
std::vector<int> idle_devices();
