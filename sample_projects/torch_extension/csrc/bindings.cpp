#include <torch/extension.h>

torch::Tensor rms_norm(const torch::Tensor& input, double epsilon);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("rms_norm", &rms_norm, "Divides each row by its root mean square");
}
