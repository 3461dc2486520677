namespace multibeam::kernels {}
