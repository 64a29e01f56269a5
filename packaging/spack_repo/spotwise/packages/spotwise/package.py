from pathlib import Path

from spack.package import *
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Spotwise(CMakePackage, CudaPackage):
    """Cell types and their expression in spatial transcriptomics."""

    git = Path(__file__).resolve().parents[5].as_uri()  # the checkout that holds this recipe

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("mpi", default=True, description="Share a job among ranks, with MPI and PETSc")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    for headers in ("boost", "cli11", "eigen@3.4:", "nanoflann", "nlohmann-json"):
        depends_on(headers, type="build")
    for library in ("fmt@9: +pic", "hdf5@1.10.7:", "libdeflate", "liblzf", "utf8proc", "zlib-api"):
        depends_on(library)
    for library in ("c-blosc@1.16:", "libpng", "lz4", "snappy", "zstd"):
        depends_on(library)
    depends_on("kokkos@4.1:4 +openmp +pic cxxstd=20")

    with when("+mpi"):
        depends_on("mpi")
        depends_on("petsc@3.18: +mpi ~complex")
    depends_on("hdf5 ~mpi", when="~mpi")

    depends_on("onednn cpu_runtime=omp", when="~cuda")
    with when("+cuda"):
        depends_on("cuda@12:")
        depends_on("nccl +cuda")
        depends_on("kokkos +cuda +cuda_lambda +cuda_constexpr +wrapper")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
        depends_on(f"nccl cuda_arch={arch}", when=f"+cuda cuda_arch={arch}")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPU, such as cuda_arch=80 for an A100")

    def cmake_args(self) -> list[str]:
        return [self.define("SPOTWISE_TESTS", False), self.define_from_variant("SPOTWISE_MPI", "mpi")]
