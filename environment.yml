# What `pip install .` and `R CMD INSTALL r` need, on any Linux:
#   micromamba create -f environment.yml && micromamba activate spotwise
name: spotwise
channels:
  - conda-forge
dependencies:
  - gcc_linux-64
  - gxx_linux-64
  - cmake>=3.22
  - ninja
  - make
  - blosc
  - cli11
  - eigen
  - fmt
  - hdf5=*=nompi*
  - libboost-headers
  - libdeflate
  - liblzf
  - libpng
  - libutf8proc
  - lz4-c
  - nanoflann
  - nlohmann_json
  - onednn=*=omp*
  - snappy
  - zlib
  - zstd
  - python>=3.11,<3.15 # h5py has no build for later ones yet
  - pip
  - r-base
  - r-ggplot2
  - r-matrix
  - r-rcpp
  - r-seuratobject
