# The Python package and the command: rattler-build build -c conda-forge -r packaging/conda
package:
  name: spotwise
  version: 0.3.0

source:
  path: ../..

build:
  number: 0
  # scikit-build-core and nanobind are newer than conda-forge's, so pip gets them, and the build gets Kokkos.
  script:
    - unset PIP_NO_INDEX PIP_NO_BUILD_ISOLATION PIP_NO_DEPENDENCIES
    - CMAKE_GENERATOR=Ninja $PYTHON -m pip install --no-deps -v --config-settings build-dir=built .
    - cp built/kokkos/openmp.source/LICENSE LICENSE.kokkos

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake >=3.22
    - make
    - ninja
  host:
    - blosc
    - cli11
    - eigen
    - fmt
    - hdf5 * nompi*
    - libboost-headers
    - libdeflate
    - libgomp
    - liblzf
    - libpng
    - libutf8proc
    - lz4-c
    - nanoflann
    - nlohmann_json
    - onednn * omp*
    - pip
    - python
    - snappy
    - zlib
    - zstd
  run:
    - anndata >=0.10
    - matplotlib-base >=3.7
    - numpy >=1.24
    - onednn * omp*
    - pandas >=2
    - python
    - scipy >=1.10
    - tqdm >=4.60

tests:
  - script: python check.py
    files:
      recipe:
        - check.py

about:
  summary: Cell types and their expression in spatial transcriptomics
  license: BSD-3-Clause
  license_file: [LICENSE, LICENSE.kokkos]
