add_library(sower_host OBJECT
  accuracy/drift_estimate.cpp
  accuracy/estimates.cpp
  accuracy/hidden_error.cpp
  accuracy/objective_bound.cpp
  accuracy/partners.cpp
  accuracy/probes.cpp
  accuracy/sketch.cpp
  accuracy/sweep.cpp
  api/advice.cpp
  api/arrangement.cpp
  api/arrays.cpp
  api/batch.cpp
  api/choices.cpp
  api/cross_validation.cpp
  api/deconvolution.cpp
  api/defaults.cpp
  api/divergence.cpp
  api/earlier_term.cpp
  api/fingerprint.cpp
  api/folds.cpp
  api/free_support.cpp
  api/gradients.cpp
  api/marginal_fit.cpp
  api/method_choice.cpp
  api/methods.cpp
  api/mixture.cpp
  api/names.cpp
  api/own_atoms.cpp
  api/plan.cpp
  api/prediction.cpp
  api/problems.cpp
  api/request.cpp
  api/shards.cpp
  api/solution.cpp
  api/solve.cpp
  api/unbalanced.cpp
  cells/cells.cpp
  cells/coarsening.cpp
  checkpoints/archive.cpp
  checkpoints/checkpointer.cpp
  checkpoints/file_format.cpp
  compare/compare.cpp
  compare/known_problem.cpp
  compare/product_problems.cpp
  compare/projection.cpp
  compare/race.cpp
  compare/table.cpp
  core/errors.cpp
  core/lbfgs.cpp
  core/monitor.cpp
  core/quantiles.cpp
  core/ranks.cpp
  core/sparse_matrix.cpp
  core/staged_file.cpp
  core/vectors.cpp
  defaults/barycenter_grid.cpp
  defaults/barycenter_points.cpp
  defaults/bures.cpp
  defaults/centring.cpp
  defaults/deconvolution_support.cpp
  defaults/first_supports.cpp
  defaults/likely_atoms.cpp
  defaults/noisy_positions.cpp
  defaults/outline.cpp
  defaults/own_epsilon.cpp
  defaults/point_set.cpp
  defaults/reseeding.cpp
  defaults/supports.cpp
  intake/allowed_pairs.cpp
  intake/bottlenecks.cpp
  intake/classes.cpp
  intake/cost_survey.cpp
  intake/embedding.cpp
  intake/forbidden_pairs.cpp
  intake/given.cpp
  intake/given_arrays.cpp
  intake/intake.cpp
  intake/markers.cpp
  intake/noise.cpp
  intake/noise_terms.cpp
  marginals/dual.cpp
  marginals/fixed_marginal.cpp
  marginals/free_marginal.cpp
  marginals/marginal.cpp
  marginals/mixed_marginal.cpp
  marginals/relaxed_marginal.cpp
  marginals/source_marginal.cpp
  plans/blurred_objective.cpp
  plans/checked_coupling.cpp
  plans/coupling.cpp
  plans/draws.cpp
  plans/entries.cpp
  plans/objective_parts.cpp
  plans/plan_passes.cpp
  plans/row_searcher.cpp
  plans/screened_entries.cpp
  problem/cloud.cpp
  problem/cost_range.cpp
  problem/cost_scale.cpp
  problem/cost_table.cpp
  problem/extent.cpp
  problem/grids.cpp
  problem/mixing.cpp
  problem/nested_boxes.cpp
  problem/noise_cost.cpp
  problem/placement.cpp
  problem/stranded_points.cpp
  problem/unbalance.cpp
  softmin/by_rows.cpp
  softmin/dense.cpp
  softmin/grid_design.cpp
  softmin/grid_sums.cpp
  softmin/gridded.cpp
  softmin/grouped.cpp
  softmin/kept_pairs.cpp
  softmin/noise.cpp
  softmin/operator.cpp
  softmin/passes.cpp
  softmin/ratios.cpp
  softmin/rounding.cpp
  softmin/separable.cpp
  softmin/skipping.cpp
  softmin/source_parts.cpp
  softmin/sparse.cpp
  softmin/stored.cpp
  softmin/stored_costs.cpp
  softmin/tilted_means.cpp
  softmin/two_sided.cpp
  solvers/atoms/atoms.cpp
  solvers/atoms/chebyshev.cpp
  solvers/atoms/crossings.cpp
  solvers/atoms/gap_proof.cpp
  solvers/atoms/merges.cpp
  solvers/atoms/moves.cpp
  solvers/atoms/observed.cpp
  solvers/atoms/peaks.cpp
  solvers/batch/head_starts.cpp
  solvers/correction/cell_newton.cpp
  solvers/correction/correction_schedule.cpp
  solvers/correction/corrector.cpp
  solvers/correction/laplacian.cpp
  solvers/correction/plan_cells.cpp
  solvers/driver.cpp
  solvers/likelihood/bounded_quadratic.cpp
  solvers/likelihood/densities.cpp
  solvers/likelihood/mass_steps.cpp
  solvers/likelihood/newton.cpp
  solvers/multiscale/multiscale.cpp
  solvers/multiscale/outliers.cpp
  solvers/precision.cpp
  solvers/sgd/certifier.cpp
  solvers/sgd/error_estimator.cpp
  solvers/sgd/far_points.cpp
  solvers/sgd/incumbent.cpp
  solvers/sgd/measurement.cpp
  solvers/sgd/sampling_law.cpp
  solvers/sgd/schedule.cpp
  solvers/sgd/sgd.cpp
  solvers/sgd/stages.cpp
  solvers/sgd/start.cpp
  solvers/sgd/stepper.cpp
  solvers/sgd/tail_average.cpp
  solvers/sinkhorn/anderson.cpp
  solvers/sinkhorn/best_sweep.cpp
  solvers/sinkhorn/cost_sample.cpp
  solvers/sinkhorn/epsilon_scaling.cpp
  solvers/sinkhorn/kept_solve.cpp
  solvers/sinkhorn/safeguard.cpp
  solvers/sinkhorn/sinkhorn.cpp
  solvers/sinkhorn/sparse_rounds.cpp
  solvers/stream/chunks.cpp
  solvers/stream/column_steps.cpp
  solvers/stream/coverage_test.cpp
  solvers/stream/draws.cpp
  solvers/stream/fresh_draws.cpp
  solvers/stream/held_out_test.cpp
  solvers/stream/piece_steps.cpp
  solvers/stream/semi_discrete.cpp)
target_link_libraries(sower_host PUBLIC sower_internal)
join_sources_by_folder(sower_host)
# Every folder reads these, for over 2 s. The linters cannot use GCC's precompiled form, and a
# compiler cache would miss more often with it.
if(NOT (SOWER_JOIN_FOLDERS OR CMAKE_EXPORT_COMPILE_COMMANDS OR CMAKE_CXX_COMPILER_LAUNCHER))
  target_precompile_headers(sower_host PRIVATE
    <algorithm> <numeric> <Eigen/Core> core/text.hpp problem/fit.hpp softmin/passes.hpp)
endif()

# Shared, with the CUDA runtime inside it, so that its users need no toolkit.
add_library(sower SHARED)
add_library(sower::sower ALIAS sower)
target_link_libraries(sower PRIVATE sower_host sower_cpu sower_gpu)
target_include_directories(sower INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(sower INTERFACE cxx_std_20)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(sower PRIVATE LINKER:--exclude-libs,ALL)
endif()
set_target_properties(sower PROPERTIES
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The same code with its internals visible, for tests and benchmarks.
add_library(sower_whole STATIC EXCLUDE_FROM_ALL)
target_link_libraries(sower_whole PUBLIC sower_host sower_cpu sower_gpu sower_reference)

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sower)
write_basic_package_version_file(sowerConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS sower EXPORT sower)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sower TYPE INCLUDE)
install(EXPORT sower NAMESPACE sower:: FILE sowerConfig.cmake DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sowerConfigVersion.cmake DESTINATION ${package_dir})

if(SOWER_BUILD_CLI)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
if(SOWER_BUILD_PYTHON)
  add_subdirectory(python)
endif()
