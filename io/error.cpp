namespace multibeam::io {}
