add_library(spotwise_headers INTERFACE)
target_include_directories(spotwise_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(spotwise_headers INTERFACE cxx_std_20)
target_link_libraries(spotwise_headers INTERFACE MPI::MPI_CXX HDF5::HDF5 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(spotwise_headers INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
# Neither changes a result; they let loops with square roots and comparisons vectorise.
target_compile_options(spotwise_headers INTERFACE -fno-math-errno -fno-trapping-math)

# Vector types cross only calls that are inlined, so the warning about their calling convention does not apply.
add_library(spotwise_kokkos INTERFACE)
target_link_libraries(spotwise_kokkos INTERFACE spotwise_headers Kokkos::kokkos)
target_compile_options(spotwise_kokkos INTERFACE -Wno-psabi)

# Sources that include Kokkos. In a CUDA build these alone go through nvcc.
add_library(spotwise_kernels OBJECT
  base/host_tasks.cpp
  base/linalg/gemm.cpp
  base/linalg/sparse_ops.cpp
  base/parallel/block_sums.cpp
  base/parallel/for_each.cpp
  base/parallel/halo.cpp
  base/parallel/kokkos_session.cpp
  base/parallel/push_rows.cpp
  base/views.cpp
  methods/calibrate/calibrate.cpp
  methods/calibrate/dispersion.cpp
  methods/calibrate/leaks.cpp
  methods/calibrate/spot_solver.cpp
  methods/dsection/chain.cpp
  methods/dsection/draw_genes.cpp
  methods/dsection/move_proportions.cpp
  methods/genes/choose_genes.cpp
  methods/graph/graph_operator.cpp
  methods/graph/mutual_edges.cpp
  methods/graph/nearest_rows.cpp
  methods/nn/activations.cpp
  methods/nn/autoencoder.cpp
  methods/nn/count_encoder.cpp
  methods/nn/features.cpp
  methods/nn/first_guess.cpp
  methods/nn/gcn.cpp
  methods/nn/parameters.cpp
  methods/nn/train_encoder.cpp
  methods/nn/train_gcn.cpp
  methods/pseudo/random_mixtures.cpp
  methods/pseudo/twin_tissue.cpp
  pipeline/apply_model.cpp
  pipeline/learn_model.cpp
  pipeline/run_paper.cpp
  pipeline/stream_spots.cpp)
target_link_libraries(spotwise_kernels PRIVATE spotwise_kokkos)

add_library(spotwise_host OBJECT
  app/atlas.cpp
  app/atlas_tables.cpp
  app/check_job.cpp
  app/deconvolve.cpp
  app/dsection.cpp
  app/evaluate.cpp
  app/inputs.cpp
  app/memory_plan.cpp
  app/report/expression_views.cpp
  app/report/page.cpp
  app/report/tissue_maps.cpp
  app/report/tissue_report.cpp
  app/run_json.cpp
  app/run_record.cpp
  app/simulate/organ.cpp
  app/simulate/simulate.cpp
  base/column_moments.cpp
  base/host_arrays.cpp
  base/linalg/petsc_matrix.cpp
  base/parallel/any_repeat.cpp
  base/parallel/communicator.cpp
  base/parallel/exact_sums.cpp
  base/parallel/fetch_rows.cpp
  base/parallel/memory_allowance.cpp
  base/parallel/runtime.cpp
  base/parallel/transport.cpp
  base/run_log.cpp
  data/cells.cpp
  data/count_matrix.cpp
  data/count_reader.cpp
  data/labels.cpp
  data/match_genes.cpp
  data/names.cpp
  data/reference.cpp
  data/slides.cpp
  data/tissue.cpp
  formats/checkpoint.cpp
  formats/h5ad/frame.cpp
  formats/h5ad/h5ad_input.cpp
  formats/h5ad/h5ad_writer.cpp
  formats/hdf5/array_cursor.cpp
  formats/hdf5/hdf5.cpp
  formats/hdf5/hdf5_matrix.cpp
  formats/hdf5/text_heap.cpp
  formats/input.cpp
  formats/input_files.cpp
  formats/model_file.cpp
  formats/output/folder_lock.cpp
  formats/output/output_files.cpp
  formats/output/results.cpp
  formats/output/staged_files.cpp
  formats/row_sorter.cpp
  formats/tenx/matrix_market.cpp
  formats/tenx/mtx_input.cpp
  formats/tenx/space_ranger.cpp
  formats/tenx/tenx_input.cpp
  formats/text/csv.cpp
  formats/text/field_splitter.cpp
  formats/text/given_proportions.cpp
  formats/text/joined_tables.cpp
  formats/text/line_reader.cpp
  formats/text/position_reader.cpp
  formats/text/proportion_reader.cpp
  formats/text/sample_sheet.cpp
  formats/text/table_reader.cpp
  formats/text/text_input.cpp
  formats/text/tsv_writer.cpp
  methods/bulk/bulk_study.cpp
  methods/bulk/bulk_tests.cpp
  methods/bulk/least_squares.cpp
  methods/calibrate/agreement.cpp
  methods/calibrate/cell_sizes.cpp
  methods/calibrate/diagnose.cpp
  methods/calibrate/expression_clusters.cpp
  methods/calibrate/mixed_model.cpp
  methods/calibrate/profiles.cpp
  methods/calibrate/slice_factors.cpp
  methods/calibrate/unexplained.cpp
  methods/dsection/posterior.cpp
  methods/genes/gene_scores.cpp
  methods/graph/assemble_graph.cpp
  methods/graph/curve_order.cpp
  methods/graph/slice_pitches.cpp
  methods/graph/spatial_edges.cpp
  methods/stats/convergence.cpp
  methods/stats/intervals.cpp
  methods/stats/k_means.cpp
  methods/stats/misfit.cpp
  methods/stats/testing.cpp
  methods/study/count_sums.cpp
  methods/study/design.cpp
  methods/study/replicate_chains.cpp
  methods/study/replicate_tests.cpp
  methods/study/study_fit.cpp
  methods/study/study_spots.cpp
  methods/study/unmix_types.cpp
  pipeline/review.cpp
  pipeline/sample.cpp
  pipeline/settings.cpp
  pipeline/slice_correction.cpp
  pipeline/sort_types.cpp)
set(host_libraries PkgConfig::PETSc Boost::boost Eigen3::Eigen ZLIB::ZLIB external::nanoflann external::csv
  external::lzf external::deflate external::utf8proc)
if(SPOTWISE_CUDA)
  target_sources(spotwise_kernels PRIVATE base/device_cuda.cpp)
  target_sources(spotwise_host PRIVATE base/linalg/sgemm_cublas.cpp base/parallel/nccl_transport.cpp)
  list(APPEND host_libraries CUDA::cublas external::nccl)
else()
  target_sources(spotwise_host PRIVATE base/device_host.cpp base/linalg/sgemm_onednn.cpp base/parallel/nccl_absent.cpp)
  list(APPEND host_libraries external::dnnl)
endif()
target_link_libraries(spotwise_host PRIVATE spotwise_headers ${host_libraries})
# In a file, as Kokkos' compiler launcher drops the quotes of a definition.
file(CONFIGURE OUTPUT version.hpp CONTENT "#define SPOTWISE_VERSION \"@PROJECT_VERSION@\"\n" @ONLY)

add_library(spotwise STATIC $<TARGET_OBJECTS:spotwise_kernels> $<TARGET_OBJECTS:spotwise_host>)
target_link_libraries(spotwise PUBLIC spotwise_headers PRIVATE Kokkos::kokkos ${host_libraries})
# Debian's PETSc loads Trilinos' own Kokkos, which must not find a program's symbols.
target_link_options(spotwise INTERFACE
  LINKER:--version-script=$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cmake>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${SPOTWISE_CMAKE_DIR}>/hide-kokkos.map)

include(../cmake/ReportPage.cmake)
spotwise_embed_page(${CMAKE_CURRENT_SOURCE_DIR}/app/report/page ${CMAKE_CURRENT_BINARY_DIR}/report_page.inc)
set_property(SOURCE base/parallel/runtime.cpp app/report/page.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
