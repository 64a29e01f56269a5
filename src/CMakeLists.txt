# What all of our own sources are compiled with.
add_library(spotwise_sources INTERFACE)
target_include_directories(spotwise_sources INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(spotwise_sources INTERFACE fmt::fmt nlohmann_json::nlohmann_json)
# None changes a result. They let loops with square roots and comparisons vectorise, and shared code be inlined.
target_compile_options(spotwise_sources INTERFACE -fno-math-errno -fno-trapping-math -fno-semantic-interposition)

# Vector types cross only calls that are inlined, so the warning about their calling convention does not apply.
set_source_files_properties(base/linalg/host_products.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
add_library(spotwise_kokkos INTERFACE)
target_link_libraries(spotwise_kokkos INTERFACE spotwise_sources Kokkos::kokkos)
target_compile_options(spotwise_kokkos INTERFACE -Wno-psabi)

# Sources that include Kokkos. In a CUDA build these alone go through nvcc.
add_library(spotwise_kernels OBJECT
  base/linalg/gemm.cpp
  base/linalg/sparse_ops.cpp
  base/parallel/block_sums.cpp
  base/parallel/for_each.cpp
  base/parallel/halo.cpp
  base/parallel/push_rows.cpp
  base/views.cpp
  base/workers.cpp
  methods/graph/tile_rows.cpp
  methods/stats/final_form.cpp
  methods/stats/nearest_centres.cpp
  methods/calibrate/calibrate.cpp
  methods/calibrate/dispersion.cpp
  methods/calibrate/spillover.cpp
  methods/calibrate/spot_solver.cpp
  methods/details/cell_reader.cpp
  methods/dsection/chain.cpp
  methods/dsection/draw_genes.cpp
  methods/dsection/move_proportions.cpp
  methods/genes/choose_genes.cpp
  methods/graph/graph_operator.cpp
  methods/graph/mutual_edges.cpp
  methods/graph/pyramid.cpp
  methods/nn/activations.cpp
  methods/nn/autoencoder.cpp
  methods/nn/batches.cpp
  methods/nn/corrector.cpp
  methods/nn/count_encoder.cpp
  methods/nn/features.cpp
  methods/nn/first_guess.cpp
  methods/nn/gcn.cpp
  methods/nn/parameters.cpp
  methods/nn/train_encoder.cpp
  methods/nn/train_gcn.cpp
  methods/nn/type_network.cpp
  methods/pseudo/random_mixtures.cpp
  methods/pseudo/twin_tissue.cpp
  methods/stats/reach_intervals.cpp
  pipeline/estimators/learn_networks.cpp
  pipeline/estimators/likelihood.cpp
  pipeline/estimators/paper.cpp
  pipeline/estimators/standard.cpp
  pipeline/estimators/stored_gcn.cpp
  pipeline/estimators/stream_spots.cpp
  pipeline/surroundings.cpp)
target_link_libraries(spotwise_kernels PRIVATE spotwise_kokkos)

add_library(spotwise_host OBJECT
  base/column_moments.cpp
  base/context.cpp
  base/host_arrays.cpp
  base/host_tasks.cpp
  base/kept_entries.cpp
  base/linalg/host_products.cpp
  base/parallel/any_repeat.cpp
  base/parallel/communicator.cpp
  base/parallel/exact_sums.cpp
  base/parallel/fetch_rows.cpp
  base/parallel/memory_allowance.cpp
  base/parallel/transport.cpp
  base/run_log.cpp
  base/parallel/row_shuffle.cpp
  base/row_store.cpp
  base/stash.cpp
  base/unnamed_file.cpp
  data/annotated_data.cpp
  data/axes.cpp
  data/batches.cpp
  data/borrowed_counts.cpp
  data/cells.cpp
  data/count_matrix.cpp
  data/count_reader.cpp
  data/factor.cpp
  data/gene_kinds.cpp
  data/given_types.cpp
  data/in_tissue.cpp
  data/labels.cpp
  data/learning_sample.cpp
  data/marker_lists.cpp
  data/match_genes.cpp
  data/merge_batches.cpp
  data/names.cpp
  data/profile_table.cpp
  data/reference.cpp
  data/samples.cpp
  data/slides.cpp
  data/sort_types.cpp
  data/spot_list.cpp
  data/tissue_reader.cpp
  data/unknown_names.cpp
  methods/bulk/bulk_replicates.cpp
  methods/bulk/bulk_study.cpp
  methods/bulk/bulk_tests.cpp
  methods/bulk/least_squares.cpp
  methods/calibrate/agreement.cpp
  methods/calibrate/binding.cpp
  methods/calibrate/calibration.cpp
  methods/calibrate/cell_sizes.cpp
  methods/calibrate/cell_width.cpp
  methods/calibrate/expression_clusters.cpp
  methods/calibrate/kinship.cpp
  methods/calibrate/mixed_model.cpp
  methods/calibrate/profiles.cpp
  methods/calibrate/refine_profiles.cpp
  methods/calibrate/slice_correction.cpp
  methods/calibrate/slice_factors.cpp
  methods/calibrate/type_separation.cpp
  methods/calibrate/unexplained.cpp
  methods/details/count_splitter.cpp
  methods/details/label_cells.cpp
  methods/details/label_signs.cpp
  methods/details/learn_labeller.cpp
  methods/details/niches.cpp
  methods/details/softmax_regression.cpp
  methods/details/spot_sharer.cpp
  methods/discover/discover_types.cpp
  methods/discover/factorise.cpp
  methods/discover/follow_markers.cpp
  methods/dsection/posterior.cpp
  methods/genes/gene_scores.cpp
  methods/graph/assemble_graph.cpp
  methods/graph/borders.cpp
  methods/graph/curve_order.cpp
  methods/graph/pyramid_plan.cpp
  methods/graph/slice_pitches.cpp
  methods/graph/spatial_edges.cpp
  methods/graph/tiles.cpp
  methods/stats/convergence.cpp
  methods/stats/intervals.cpp
  methods/stats/k_means.cpp
  methods/stats/misfit.cpp
  methods/stats/principal_plane.cpp
  methods/stats/testing.cpp
  methods/study/abundance.cpp
  methods/study/composition_change.cpp
  methods/study/count_sums.cpp
  methods/study/design.cpp
  methods/study/design_fit.cpp
  methods/study/donors.cpp
  methods/study/fold_changes.cpp
  methods/study/gene_fits.cpp
  methods/study/joint_changes.cpp
  methods/study/leaks.cpp
  methods/study/presence.cpp
  methods/study/q_values.cpp
  methods/study/regions.cpp
  methods/study/replicate_chains.cpp
  methods/study/replicate_models.cpp
  methods/study/replicate_tests.cpp
  methods/study/sheet.cpp
  methods/study/sheet_design.cpp
  methods/study/study_fit.cpp
  methods/study/study_plan.cpp
  methods/study/study_spots.cpp
  methods/study/type_scales.cpp
  methods/study/unmeasured_genes.cpp
  methods/study/unmix_types.cpp
  methods/unknown/dilution.cpp
  methods/unknown/missing_type.cpp
  methods/unknown/programme_fit.cpp
  methods/unknown/unknown_types.cpp
  methods/verdict/diagnose.cpp
  methods/verdict/findings.cpp
  methods/verdict/verdict.cpp
  pipeline/analyse.cpp
  pipeline/data_frames.cpp
  pipeline/details.cpp
  pipeline/dsection.cpp
  pipeline/estimators/estimator.cpp
  pipeline/expression.cpp
  pipeline/learners.cpp
  pipeline/guided_reference.cpp
  pipeline/material.cpp
  pipeline/memory_plan.cpp
  pipeline/outputs.cpp
  pipeline/plan.cpp
  pipeline/settings.cpp
  pipeline/study_tables.cpp
  pipeline/tissue_links.cpp
  pipeline/usable_genes.cpp)
set(host_libraries Boost::boost Eigen3::Eigen external::nanoflann external::utf8proc)

# Sources that read or write files.
add_library(spotwise_files OBJECT
  app/check_job.cpp
  app/dsection.cpp
  app/evaluate.cpp
  app/file_sink.cpp
  app/inputs.cpp
  app/job.cpp
  app/memory_sink.cpp
  app/object_samples.cpp
  app/objects.cpp
  app/pool_sample.cpp
  app/pooling.cpp
  app/report/bin_tiles.cpp
  app/report/channels.cpp
  app/report/expression_views.cpp
  app/report/fit_views.cpp
  app/report/lattice_fit.cpp
  app/report/lattices.cpp
  app/report/map_squares.cpp
  app/report/page.cpp
  app/report/stored_report.cpp
  app/report/tissue_maps.cpp
  app/run_json.cpp
  app/run_record.cpp
  app/simulate/organ.cpp
  app/simulate/simulate.cpp
  app/slice_pictures.cpp
  app/split_files.cpp
  app/steps.cpp
  app/study_record.cpp
  app/terminal_log.cpp
  app/wording.cpp
  formats/checkpoint.cpp
  formats/codecs.cpp
  formats/h5ad/frame.cpp
  formats/h5ad/h5ad_input.cpp
  formats/h5ad/h5ad_writer.cpp
  formats/h5ad/node.cpp
  formats/h5ad/stored_matrix.cpp
  formats/hdf5/array_cursor.cpp
  formats/hdf5/chunk_index.cpp
  formats/hdf5/chunk_packer.cpp
  formats/hdf5/filters.cpp
  formats/hdf5/hdf5.cpp
  formats/hdf5/text_heap.cpp
  formats/imaging/cell_positions.cpp
  formats/imaging/controls.cpp
  formats/imaging/stereo_seq.cpp
  formats/imaging/transcript_columns.cpp
  formats/imaging/transcript_table.cpp
  formats/imaging/transcripts.cpp
  formats/input.cpp
  formats/input_files.cpp
  formats/input_watch.cpp
  formats/model_file.cpp
  formats/output/folder_lock.cpp
  formats/output/output_files.cpp
  formats/output/packed_tables.cpp
  formats/output/results.cpp
  formats/output/spot_file.cpp
  formats/output/spot_names.cpp
  formats/output/spot_tables.cpp
  formats/output/staged_files.cpp
  formats/parquet/byte_cursor.cpp
  formats/parquet/page_values.cpp
  formats/parquet/parquet_file.cpp
  formats/parquet/parquet_rows.cpp
  formats/picture.cpp
  formats/row_sorter.cpp
  formats/squares.cpp
  formats/stored_pictures.cpp
  formats/tenx/matrix_market.cpp
  formats/tenx/mtx_input.cpp
  formats/tenx/mtx_list.cpp
  formats/tenx/space_ranger.cpp
  formats/tenx/tenx_input.cpp
  formats/text/bulk_table.cpp
  formats/text/csv.cpp
  formats/text/field_splitter.cpp
  formats/text/gene_list.cpp
  formats/text/given_proportions.cpp
  formats/text/group_table.cpp
  formats/text/guide_tables.cpp
  formats/text/joined_tables.cpp
  formats/text/label_table.cpp
  formats/text/line_reader.cpp
  formats/text/position_reader.cpp
  formats/text/position_table.cpp
  formats/text/proportion_reader.cpp
  formats/text/rows_by_name.cpp
  formats/text/sample_sheet.cpp
  formats/text/table_columns.cpp
  formats/text/table_reader.cpp
  formats/text/text_input.cpp
  formats/text/tsv_writer.cpp
  formats/zarr/zarr_array.cpp
  formats/zarr/zarr_input.cpp
  formats/zarr/zarr_layout.cpp
  formats/zarr/zarr_node.cpp)
set(file_libraries HDF5::HDF5 ZLIB::ZLIB external::lzf external::deflate external::zstd
  external::blosc external::snappy external::lz4 PNG::PNG)

if(SPOTWISE_MPI)
  add_library(spotwise_ranks OBJECT
    app/link_watch.cpp app/process_mpi.cpp base/linalg/petsc.cpp base/parallel/mpi_network.cpp formats/output/mpi_file.cpp)
  list(APPEND file_libraries MPI::MPI_CXX)  # for the headers of a parallel HDF5
  set(rank_libraries MPI::MPI_CXX PkgConfig::PETSc)
else()
  add_library(spotwise_ranks OBJECT
    app/process_alone.cpp base/parallel/mpi_absent.cpp formats/output/mpi_file_absent.cpp)
endif()

if(SPOTWISE_CUDA)
  target_sources(spotwise_kernels PRIVATE base/device_cuda.cpp)
  add_library(spotwise_device OBJECT base/linalg/sgemm_cublas.cpp base/parallel/nccl_transport.cpp)
  set(device_libraries CUDA::cublas CUDA::cudart external::nccl)
else()
  add_library(spotwise_device OBJECT base/device_host.cpp base/linalg/sgemm_onednn.cpp base/parallel/nccl_absent.cpp)
  set(device_libraries external::dnnl)
endif()
spotwise_host_code(spotwise_device spotwise_host spotwise_files spotwise_ranks)
target_link_libraries(spotwise_device PRIVATE spotwise_sources ${device_libraries})
target_link_libraries(spotwise_host PRIVATE spotwise_sources ${host_libraries})
target_link_libraries(spotwise_files PRIVATE spotwise_sources Boost::boost Eigen3::Eigen ${file_libraries})
target_link_libraries(spotwise_ranks PRIVATE spotwise_sources ${rank_libraries})

# In a file, as Kokkos' compiler launcher drops the quotes of a definition.
file(CONFIGURE OUTPUT version.hpp CONTENT "#define SPOTWISE_VERSION \"@PROJECT_VERSION@\"\n" @ONLY)
include(../cmake/ReportPage.cmake)
spotwise_embed_page(${CMAKE_CURRENT_SOURCE_DIR}/app/report/page ${CMAKE_CURRENT_BINARY_DIR}/report_page.inc)
set_property(SOURCE base/context.cpp app/report/page.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

set(objects spotwise_kernels spotwise_device spotwise_host spotwise_files spotwise_ranks)
list(TRANSFORM objects REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
set(libraries Kokkos::kokkos ${device_libraries} ${host_libraries} ${file_libraries} ${rank_libraries})

# For our own programs, which may use the private headers.
add_library(spotwise_static STATIC ${objects})
target_link_libraries(spotwise_static PUBLIC spotwise_sources PRIVATE ${libraries})
# Debian's PETSc loads Trilinos' own Kokkos, which must not find a program's symbols.
target_link_options(spotwise_static INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/hide-kokkos.map>)

# For other programs, which need nothing else to build with it.
add_library(spotwise_shared SHARED ${objects})
target_include_directories(spotwise_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(spotwise_shared INTERFACE cxx_std_20)
target_link_libraries(spotwise_shared PRIVATE spotwise_sources ${libraries})
target_link_options(spotwise_shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(spotwise_shared PROPERTIES OUTPUT_NAME spotwise EXPORT_NAME spotwise
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
