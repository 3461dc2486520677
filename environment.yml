# Everything that scripts/demo and scripts/test need, from conda-forge and with no root:
#   conda env create -f environment.yml && conda activate multibeam
name: multibeam
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=14 # which nvcc 12.8 and later accept
  - gxx=14
  - binutils
  - cmake
  - ninja
  - pkg-config
  - ccache
  - capnproto
  - cereal
  - cli11
  - cpp-httplib
  - fmt
  - hdf5>=2
  - howardhinnant_date
  - icu
  - libarchive
  - libboost-headers
  - libhwy
  - libsqlite
  - lz4-c
  - nettle
  - nlohmann_json
  - spdlog
  - tbb-devel
  - tomlplusplus
  - zstd
  # For the tests.
  - fftw
  - gmock
  - gtest
  - rapidcheck
  - python=3.12
  - pip
